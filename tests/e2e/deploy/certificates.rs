//! Replicas that manage their own certificates.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use super::with_webhooks;
use crate::support::{Cluster, eventually, pod};

const SECRET: &str = "/api/v1/namespaces/renewal-system/secrets/renewal-webhook-server-cert";
const REPLICA: &str = "--as system:serviceaccount:renewal-system:renewal-controller-manager";

#[test]
fn replicas_keep_themselves_trusted() {
    needs_cluster!();
    let project = with_webhooks("renewal", "");
    let cluster = Cluster::start();
    cluster.node().environment = vec![
        ("KB_CERT_LIFETIME".into(), "15s".into()),
        ("KB_CA_LIFETIME".into(), "40s".into()),
    ];
    cluster.install(&project);
    let order = |cluster: &Cluster| {
        Vec::from_iter(
            cluster
                .registered()
                .iter()
                .map(|webhook| webhook["name"].clone()),
        )
    };
    let rendered_order = Vec::from_iter(
        project
            .webhooks()
            .iter()
            .map(|webhook| webhook["name"].clone()),
    );

    writes_never_fail_across_renewals_or_a_stop(&cluster);
    assert_eq!(order(&cluster), rendered_order);
    they_may_change_only_the_bundle(&cluster);

    for apply in ["apply", "apply --server-side --force-conflicts"] {
        cluster
            .run_in(&project, &format!("kubectl {apply} -k config/default"))
            .ok();
        assert!(
            cluster
                .registered()
                .iter()
                .all(|webhook| webhook["clientConfig"]["caBundle"].is_string())
        );
        assert!(cluster.api().get(SECRET).unwrap()["data"]["tls.key"].is_string());
    }
    cluster.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration -l app.kubernetes.io/name=renewal").ok();
    cluster
        .run_in(&project, "kubectl apply -k config/default")
        .ok();
    cluster.wait_for_webhooks(2);
    assert_eq!(order(&cluster), rendered_order);

    it_recovers_unaided_from_losing_every_replica(&cluster);
}

fn writes_never_fail_across_renewals_or_a_stop(cluster: &Cluster) {
    let is_over = AtomicBool::new(false);
    let write = || {
        cluster
            .api()
            .post(
                "/api/v1/namespaces/default/pods?dryRun=All",
                &pod("good", "app:1"),
            )?
            .into_body()
    };
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut failures = Vec::new();
            // Bounded, in case the other thread fails.
            for _ in (0..5000).take_while(|_| !is_over.load(SeqCst)) {
                failures.extend(write().err());
                std::thread::sleep(std::time::Duration::from_millis(25));
            }
            failures
        });
        let first_ca = authorities(cluster).remove(0);
        let mut serving = BTreeSet::new();
        eventually("the first CA to be retired", || {
            serving.insert(cluster.api().get(SECRET).unwrap()["data"]["tls.crt"].to_string());
            // The API server keeps connections, and only a new one checks the certificate. Calls
            // at the same moment cannot share one, so they make it open more.
            let calls: Vec<_> = (0..serving.len() * 2).map(|_| scope.spawn(write)).collect();
            calls
                .into_iter()
                .for_each(|call| drop(call.join().unwrap().unwrap()));
            std::thread::sleep(std::time::Duration::from_millis(500));
            !authorities(cluster).contains(&first_ca)
        });
        assert!(serving.len() > 2);
        for _ in 0..2 {
            cluster.node().replicas[0].stop();
            eventually("a replica to be replaced", || {
                let node = cluster.node();
                node.replicas.len() == 2
                    && node
                        .replicas
                        .iter()
                        .all(|replica| replica.is_ready && !replica.is_stopping)
            });
        }
        is_over.store(true, SeqCst);
        let failures = writer.join().unwrap();
        assert!(failures.is_empty(), "{failures:?}");
    });
}

/// The certificates in the Secret's bundle.
fn authorities(cluster: &Cluster) -> Vec<String> {
    let encoded = cluster.api().get(SECRET).unwrap()["data"]["ca.crt"].take();
    let bundle =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, encoded.as_str().unwrap())
            .unwrap();
    String::from_utf8(bundle)
        .unwrap()
        .split("-----BEGIN")
        .skip(1)
        .map(|pem| pem.trim().to_owned())
        .collect()
}

fn they_may_change_only_the_bundle(cluster: &Cluster) {
    let patch = |user: &str, operation: &Value| {
        cluster.kubectl(&format!("patch mutatingwebhookconfiguration renewal-mutating-webhook-configuration {user} --dry-run=server --type=json -p '[{operation}]'"))
    };
    patch(
        REPLICA,
        &json!({"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "AAAA"}),
    )
    .ok();
    for operation in [
        json!({"op": "add", "path": "/webhooks/0/rules/0/resources/-", "value": "secrets"}),
        json!({"op": "replace", "path": "/webhooks/1/clientConfig/service/name", "value": "other"}),
        json!({"op": "move", "from": "/webhooks/0", "path": "/webhooks/1"}),
        json!({"op": "remove", "path": "/webhooks"}),
        json!({"op": "add", "path": "/metadata/labels/a", "value": "b"}),
    ] {
        patch(REPLICA, &operation).fails("may change caBundle, and nothing else");
        patch("", &operation).ok();
    }
    for more in [
        "patch mutatingwebhookconfiguration/other",
        "create validatingwebhookconfigurations",
        "-n renewal-system list secrets",
        "-n renewal-system create secrets",
        "patch crd",
    ] {
        cluster
            .kubectl(&format!("auth can-i {more} {REPLICA}"))
            .fails("no\n");
    }
}

fn it_recovers_unaided_from_losing_every_replica(cluster: &Cluster) {
    cluster.node().is_down = true;
    cluster.node().replicas.clear();
    cluster
        .feed("create", pod("good", "app:1"))
        .fails("failed calling webhook");
    cluster
        .kubectl("create secret generic other")
        .fails("failed calling webhook");
    cluster
        .api()
        .send(
            "PATCH",
            SECRET,
            "application/merge-patch+json",
            &json!({"data": null}),
        )
        .unwrap()
        .into_body()
        .unwrap();

    cluster.node().is_down = false;
    eventually("writes to work again", || {
        cluster
            .api()
            .post("/api/v1/namespaces/default/pods", &pod("good", "app:1"))
            .unwrap()
            .status
            == 201
    });
    cluster
        .feed("create", pod("bad", "app:1"))
        .fails("no bad Pods");
}
