//! The examples. `image-policy` is tested with workloads, and `widgets` with conversion.

use serde_json::json;

use crate::support::{Cluster, Project, documents, items, pod};

fn installed(name: &str, before: impl FnOnce(&Cluster)) -> Cluster {
    let project = Project::example(name);
    project.assert_clean();
    let cluster = Cluster::start();
    before(&cluster);
    cluster.install(&project);
    cluster
}

#[test]
fn the_sidecar_injector() {
    needs_cluster!();
    let mut chosen = pod("chosen", "app:1");
    chosen["metadata"]["labels"] = json!({"example.com/inject": "on"});
    let mut older = chosen.clone();
    older["metadata"]["name"] = "older".into();
    older["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let cluster = installed("sidecar-injector", |cluster| {
        drop(cluster.feed("create", &older).ok())
    });

    cluster.feed("create", &chosen).ok();
    cluster.feed("create", pod("plain", "app:1")).ok();
    assert_eq!(
        cluster.get("pod chosen")["spec"]["initContainers"][0]["name"],
        "log-shipper"
    );
    assert_eq!(cluster.get("pod plain")["spec"].get("initContainers"), None);
    cluster
        .kubectl("patch pod older --type=merge -p '{\"metadata\": {\"finalizers\": null}}'")
        .ok();
}

#[test]
fn the_registry_rewriter() {
    needs_cluster!();
    let cluster = installed("registry-rewriter", |cluster| {
        cluster.kubectl("create namespace shop").ok();
        cluster.kubectl("-n shop create configmap registry-mirrors --from-literal=quay.io=mirror.example.com/quay").ok();
    });
    for (namespace, image) in [
        ("shop", "mirror.example.com/quay/acme/app:1"),
        ("default", "quay.io/acme/app:1"),
    ] {
        cluster
            .feed(
                &format!("-n {namespace} create"),
                pod("web", "quay.io/acme/app:1"),
            )
            .ok();
        assert_eq!(
            cluster.get(&format!("-n {namespace} pod web"))["spec"]["containers"][0]["image"],
            image
        );
    }
    // Applying the manifest again must not send the Pod back to the registry that it names.
    for (tag, verb) in [(1, "apply"), (2, "apply --server-side --force-conflicts")] {
        let manifest = pod("web", &format!("quay.io/acme/app:{tag}"));
        cluster.feed(&format!("-n shop {verb}"), manifest).ok();
        assert_eq!(
            cluster.get("-n shop pod web")["spec"]["containers"][0]["image"],
            format!("mirror.example.com/quay/acme/app:{tag}")
        );
    }
    for more in ["list configmaps", "get configmap/other", "get secrets"] {
        cluster.kubectl(&format!("auth can-i {more} --as system:serviceaccount:registry-rewriter-system:registry-rewriter-controller-manager")).fails("no");
    }
}

/// No server runs, so each call to the webhook fails.
#[test]
fn a_pod_mutator_is_called_only_for_updates_of_an_image() {
    needs_cluster!();
    let project = Project::init("mirrors", "");
    project.share_builds();
    project.ok("kb-rs create webhook --kind Pod --defaulting");
    let cluster = Cluster::start();
    let mut old = pod("web", "app:1");
    old["metadata"]["finalizers"] = json!(["example.com/hold"]);
    old["spec"]["initContainers"] = json!([{"name": "init", "image": "init:1"}]);
    cluster.feed("create", &old).ok();
    let old = cluster.get("pod web");
    project.write("old.json", old.to_string());
    cluster
        .run_in(&project, "kubectl apply -k config/default")
        .ok();
    cluster.api().wait_for_admission().unwrap();

    for (pointer, value, is_called) in [
        ("/metadata/finalizers", json!([]), false),
        ("/spec/tolerations/0/tolerationSeconds", json!(1), false),
        ("/spec/containers/0/image", json!("app:2"), true),
        ("/spec/initContainers/0/image", json!("init:2"), true),
    ] {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        let real = cluster.feed("replace --dry-run=server", &new);
        assert_eq!(real.status != 0, is_called, "{pointer}: {}", real.stderr);
        assert_eq!(real.stderr.contains("failed calling webhook"), is_called);

        project.write("new.json", new.to_string());
        let report = documents(&project.ok("kb-rs try -o json -f new.json --old old.json"));
        let calls = items(&report[0]["objects"][0]["webhooks"]);
        assert_eq!(calls.len(), usize::from(is_called), "{pointer}");
    }
}

#[test]
fn the_deletion_guard() {
    needs_cluster!();
    let cluster = installed("deletion-guard", |_| {});
    cluster.kubectl("create namespace shop").ok();
    cluster
        .kubectl("label namespace shop example.com/protected=yes")
        .ok();
    cluster
        .kubectl("delete namespace shop")
        .fails("is protected");
    cluster
        .kubectl("label namespace shop example.com/protected-")
        .fails("may remove");
    let mut stripped = cluster.get("namespace shop");
    stripped["metadata"]["labels"] = json!({});
    for subresource in ["status", "finalize"] {
        cluster
            .feed(
                &format!("replace --raw /api/v1/namespaces/shop/{subresource}"),
                &stripped,
            )
            .fails("may remove");
    }
    cluster.kubectl("label namespace shop example.com/protected- --as keeper --as-group example.com:keepers --as-group system:masters").ok();
    cluster.kubectl("delete namespace shop --wait=false").ok();
}
