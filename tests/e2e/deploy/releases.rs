//! `kb-rs deploy` over an install that is in use: it changes all or nothing, and drops no call.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use super::assert_enforced;
use crate::support::{
    Cluster, Project, assert_contains, documents, eventually, items, pod, repository,
};

const VALIDATOR: &str = "src/webhooks/validate_core_v1_pod.rs";
const CONFIGURATION: &str =
    "validatingwebhookconfiguration traffic-validating-webhook-configuration";

/// Runs `change` while good and bad Pods are being created, and asserts that each got its verdict.
#[track_caller]
pub fn under_traffic(cluster: &Cluster, bad: Option<(&Value, &str)>, change: impl FnOnce()) {
    under_traffic_of(cluster, &pod("good", "app:1"), bad, change);
}

/// As [`under_traffic`], for rules that ask more of a `good` Pod.
#[track_caller]
pub fn under_traffic_of(
    cluster: &Cluster,
    good: &Value,
    bad: Option<(&Value, &str)>,
    change: impl FnOnce(),
) {
    let (api, path) = (cluster.api(), "/api/v1/namespaces/default/pods?dryRun=All");
    let round = || {
        let reply = api.post(path, good).unwrap();
        let mut wrong = Vec::from_iter((reply.status != 201).then_some(reply.body));
        if let Some((pod, reason)) = bad {
            let reply = api.post(path, pod).unwrap();
            wrong.extend((!reply.body.to_string().contains(reason)).then_some(reply.body));
        }
        wrong
    };
    while_repeating(round, change);
}

/// Runs `change` while `round` is repeated, and asserts that no round gave a wrong reply.
#[track_caller]
pub fn while_repeating(round: impl Fn() -> Vec<Value> + Sync, change: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let is_over = AtomicBool::new(false);
    let (rounds, wrong) = std::thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let (mut rounds, mut wrong) = (0, Vec::new());
            while !is_over.load(SeqCst) {
                wrong.extend(round());
                rounds += 1;
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            (rounds, wrong)
        });
        let stop = Stop(&is_over);
        change();
        drop(stop);
        traffic.join().unwrap()
    });
    assert!(
        rounds > 10 && wrong.is_empty(),
        "{} wrong in {rounds} rounds: {wrong:#?}",
        wrong.len()
    );
}

/// Every object that a deploy may write, with its version.
fn versions(cluster: &Cluster) -> Vec<String> {
    let kinds = "namespaces,deployments,services,serviceaccounts,clusterroles,crds,\
                 mutatingwebhookconfigurations,validatingwebhookconfigurations";
    let describe = |it: &Value| {
        format!(
            "{} {} {}",
            it["kind"], it["metadata"]["name"], it["metadata"]["resourceVersion"]
        )
    };
    items(&cluster.get(&format!("{kinds} -A"))["items"])
        .iter()
        .map(describe)
        .collect()
}

#[track_caller]
fn assert_refused(cluster: &Cluster, project: &Project, line: &str, reason: &str) {
    let before = versions(cluster);
    assert_contains(&cluster.run_in(project, line).exits(2).stderr, reason);
    assert_eq!(
        versions(cluster),
        before,
        "`{line}` was refused, but changed the cluster"
    );
}

#[test]
fn a_deploy_changes_all_or_nothing_and_drops_no_call() {
    needs_cluster!();
    let project = super::with_webhooks("traffic", "");
    let cluster = Cluster::start();
    cluster.load_image(&project, "1");
    let run = |line: &str| cluster.run_in(&project, line);
    assert_contains(
        &run("kb-rs status").exits(1).stdout,
        "traffic is not installed",
    );
    refusals_change_nothing(&cluster, &project);

    let before = versions(&cluster);
    let steps = run("kb-rs deploy --image traffic:1 --context kb-rs --dry-run").ok();
    let (cluster_line, steps) = steps.split_once('\n').unwrap();
    assert_contains(cluster_line, "Cluster: kb-rs (https://127.0.0.1:");
    snapshot!("deploy_dry_run", steps);
    assert_eq!(versions(&cluster), before);
    under_traffic(&cluster, None, || _ = run("make deploy IMG=traffic:1").ok());
    cluster.api().wait_for_admission().unwrap();
    assert_enforced(&cluster);

    // One webhook moves, one goes, one is renamed and one comes.
    project.replace(VALIDATOR, "path=/validate--v1-pod", "path=/moved");
    project.ok("kb-rs delete webhook --kind Pod --defaulting --name second");
    project.replace(
        "src/webhooks/mutate_core_v1_pod.rs",
        ",name=mutate",
        ",name=renamed",
    );
    project.ok("kb-rs create webhook --kind Pod --programmatic-validation --name third");
    let bad = pod("bad", "app:1");
    under_traffic(&cluster, Some((&bad, "no bad Pods")), || {
        run("kb-rs deploy --image traffic:1 --timeout 2s")
            .exits(2)
            .fails("was built from this source");
        eventually("the stale image to say why", || {
            cluster.logs().contains("this image does not serve /moved")
        });
        cluster.load_image(&project, "2");
        run("make deploy IMG=traffic:2").ok();
        eventually("the old replicas to end", || {
            cluster.node().replicas.len() == 2
        });
    });
    let names = |webhooks: Vec<Value>| Vec::from_iter(webhooks.iter().map(|it| it["name"].clone()));
    assert_eq!(names(cluster.registered()), names(project.webhooks()));
    let before = versions(&cluster);
    run("make deploy IMG=traffic:2").ok();
    assert_eq!(
        versions(&cluster),
        before,
        "deploying the same again changes nothing"
    );

    status_names_each_problem(&cluster, &project);
    project.ok("make build-installer IMG=traffic:2");
    run("kubectl apply --server-side -f dist/install.yaml").ok();
    five_hundred_webhooks_deploy(&cluster, &project);
}

fn refusals_change_nothing(cluster: &Cluster, project: &Project) {
    let refused = |line, reason| assert_refused(cluster, project, line, reason);
    refused("kb-rs deploy --context elsewhere", "elsewhere");
    project.write(
        "faulty/kustomization.yaml",
        "resources: [../config/default]\npatches:\n- target: {kind: ValidatingWebhookConfiguration}\n  \
         patch: '[{\"op\": \"add\", \"path\": \"/webhooks/0/timeoutSeconds\", \"value\": 99}]'\n",
    );
    refused(
        "kb-rs deploy --config faulty",
        "must be between 1 and 30 seconds",
    );

    project.write(
        "config/crd/kustomization.yaml",
        "resources: []\n<<<<<<< ours\n",
    );
    refused("kb-rs undeploy", "cannot render config/crd");
    project.ok("rm -r config/crd");

    let mut agent = crate::support::deployment("calico-node", "calico:1");
    agent["kind"] = "DaemonSet".into();
    agent["spec"]["template"]["spec"]["priorityClassName"] = "system-node-critical".into();
    cluster.kubectl("create namespace calico-system").ok();
    cluster.feed("create -n calico-system", agent).ok();
    let fix = "kb-rs edit --exempt-namespaces kube-system,kube-node-lease,calico-system";
    refused("kb-rs deploy", fix);
    project.ok(fix);

    let mut theirs = crate::support::deployment("beside-traffic-controller-manager", "go:1");
    theirs["metadata"]["namespace"] = "default".into();
    cluster.feed("create", theirs).ok();
    project.write(
        "over/kustomization.yaml",
        "resources: [../config/default]\nnamespace: default\nnamePrefix: beside-\n",
    );
    refused(
        "kb-rs deploy --config over",
        "it may belong to a kubebuilder project",
    );
}

fn status_names_each_problem(cluster: &Cluster, project: &Project) {
    let run = |line: &str| cluster.run_in(project, line);
    let report = &documents(&run("kb-rs status -o json").ok())[0];
    let topics = items(&report["checks"])
        .iter()
        .map(|it| it["topic"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(topics),
        ["replicas", "certificate", "webhooks", "policy", "lock-out"]
    );

    let removal = run("kb-rs undeploy --webhook validate--v1-pd")
        .exits(2)
        .stderr;
    assert_contains(&removal, "validate--v1-pod");
    run("kb-rs undeploy --webhook validate--v1-pod").ok();
    eventually("the rule to be off", || {
        cluster
            .feed("create --dry-run=server", pod("bad", "app:1"))
            .status
            == 0
    });
    assert_contains(
        &run("kb-rs status").exits(1).stdout,
        "/moved is served by the replicas but not registered",
    );

    cluster.node().is_down = true;
    cluster.node().replicas.clear();
    let stranger = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    let patch = json!([
        {"op": "replace", "path": "/webhooks/0/clientConfig/service/path", "value": "/nowhere"},
        {"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, stranger)},
        {"op": "remove", "path": "/webhooks/0/namespaceSelector"},
    ]);
    cluster
        .kubectl(&format!("patch {CONFIGURATION} --type=json -p '{patch}'"))
        .ok();
    let down = r#"'{"status": {"readyReplicas": 0, "availableReplicas": 0}}'"#;
    cluster.kubectl(&format!("patch -n traffic-system deployment traffic-controller-manager --subresource=status -p {down}")).ok();
    let problems = run("make status").fails("Error 1");
    for problem in [
        "0 of 2 are ready",
        "its caBundle is not the CA of the serving certificate",
        "calls /nowhere, which is not served by the replicas",
        "new nodes need the Pods of calico-system/calico-node",
    ] {
        assert_contains(&problems, problem);
    }
    assert_eq!(
        problems.matches("\nproblem").count(),
        problems.matches(" fix: ").count()
    );

    // Without its exemption, the webhook blocks its own replicas.
    run("kb-rs undeploy --webhook validate--v1-pod-third").ok();
    cluster.node().is_down = false;
    run("make deploy IMG=traffic:2").ok();
}

/// They are too large for the annotation that a client-side apply keeps.
fn five_hundred_webhooks_deploy(cluster: &Cluster, project: &Project) {
    let copies = (0..500).flat_map(|index| {
        let name = format!("copy-{index}-of-the-secret-validator.traffic.example.com");
        [
            json!({"op": "copy", "from": "/webhooks/2", "path": "/webhooks/3"}),
            json!({"op": "replace", "path": "/webhooks/3/name", "value": name}),
        ]
    });
    let patch = json!({"target": {"kind": "ValidatingWebhookConfiguration"}, "patch": Value::from_iter(copies).to_string()});
    project.write(
        "many/kustomization.yaml",
        json!({"resources": ["../config/default"], "patches": [patch]}).to_string(),
    );
    cluster
        .run_in(project, "make deploy IMG=traffic:2 CONFIG=many")
        .ok();
    let stored = cluster.get(CONFIGURATION);
    assert_eq!(items(&stored["webhooks"]).len(), 503);
    assert!(stored["webhooks"].to_string().len() > 256 << 10);
}

/// The release's own scripts install it, and this build's `deploy` takes over.
#[test]
fn the_last_release_is_upgraded_with_no_failed_call() {
    needs_cluster!();
    let mut project = Project::empty("widgets");
    let archive = repository().join("tests/fixtures/releases/0.1.0.tar.gz");
    crate::support::run(
        crate::support::command(&project.root, "tar -xzf").arg(archive),
        "",
    )
    .ok();
    // The binary is named for the project, and other tests build one called `widgets`.
    let package = "name = \"widgets\"";
    project.replace("Cargo.toml", package, "name = \"widgets-released\"");
    project.name = "widgets-released".into();
    let cluster = Cluster::start();
    cluster.load_image(&project, "1");
    cluster
        .run_in(
            &project,
            "env IMG=widgets-released:1 bash hack/cluster.sh deploy",
        )
        .ok();
    cluster.wait_for_webhooks(3);

    project.ok("kb-rs update --force");
    assert!(!project.has("hack"));
    std::fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    cluster.load_image(&project, "2");
    under_traffic(&cluster, None, || {
        cluster
            .run_in(&project, "make deploy IMG=widgets-released:2")
            .ok();
        eventually("the old replicas to end", || {
            cluster.node().replicas.len() == 3
        });
    });
    cluster.run_in(&project, "make status").ok();
    cluster
        .run_in(&project, "kubectl apply --server-side -k config/default")
        .ok();
}
