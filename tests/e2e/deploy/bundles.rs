//! Bundles behind a real API server: moving in and out under traffic, and `try` giving its answers.

use kb_rs::input::text;
use serde_json::{Value, json};

use super::releases::under_traffic;
use crate::support::{Cluster, Project, assert_contains, documents, eventually, find, items, pod};

const MARKER: &str = "// +kb-rs:bundle=pods\n";
const BUNDLE: &str = "validate-bundle-pods.bundled.example.com";

/// Each handler's module, and its rule.
const RULES: [(&str, &str); 5] = [
    (
        "mutate_core_v1_pod_a",
        r#"let containers = &mut pod.spec.get_or_insert_default().containers;
        if containers.len() == 1 {
            containers.push(serde_json::from_str("{\"name\": \"side\", \"image\": \"side:1\"}")?);
        }"#,
    ),
    (
        "mutate_core_v1_pod_b",
        r#"assert!(pod.name_any() != "shaky", "it shakes");"#,
    ),
    (
        "mutate_core_v1_pod_c",
        r#"let last = pod.spec.as_ref().and_then(|it| it.containers.last()).context("none")?;
        let saw = format!("{}.{}", last.name, last.image_pull_policy.as_deref().unwrap_or("unset"));
        pod.labels_mut().insert("saw".into(), saw);"#,
    ),
    (
        "validate_core_v1_pod_a",
        r#"if pod.name_any() == "worst" {
            return Err(deny_fields([FieldError::invalid("metadata.name", "is the worst")]));
        }"#,
    ),
    (
        "validate_core_v1_pod_b",
        r#"if ["bad", "worst"].contains(&&*pod.name_any()) {
            return Err(deny_fields([FieldError::invalid("spec", "no bad Pods")]));
        }"#,
    ),
];

#[test]
fn handlers_move_into_a_bundle_and_out_with_no_call_dropped() {
    needs_cluster!();
    let project = Project::init("bundled", "");
    for name in ["a", "b", "c"] {
        let create = format!("kb-rs create webhook --kind Pod --name {name}");
        project.ok(&format!("{create} --defaulting --failure-policy ignore"));
        if name != "c" {
            project.ok(&format!("{create} --programmatic-validation"));
        }
    }
    for (module, rule) in RULES {
        project.write_rule(module, rule);
    }
    assert_contains(&project.ok("kb-rs list"), "These 3 handlers match the same");
    let cluster = Cluster::start();
    let names = || Vec::from_iter(cluster.registered().iter().map(|it| it["name"].clone()));
    let deploy = |tag: &str| {
        project.ok("kb-rs generate");
        cluster.load_image(&project, tag);
        let line = format!("kb-rs deploy --image bundled:{tag}");
        let bad = pod("bad", "app:1");
        under_traffic(
            &cluster,
            (tag != "1").then_some((&bad, "no bad Pods")),
            || {
                cluster.run_in(&project, &line).ok();
                cluster.api().wait_for_admission().unwrap();
            },
        );
    };
    cluster
        .feed("create -n kube-public", pod("worst", "app:1"))
        .ok();
    deploy("1");
    assert_patched(&cluster, &project, "side.IfNotPresent");

    for (module, _) in RULES {
        let file = format!("src/webhooks/{module}.rs");
        project.replace(&file, "#[allow(", &format!("{MARKER}#[allow("));
    }
    deploy("2");
    assert_eq!(names(), ["mutate-bundle-pods.bundled.example.com", BUNDLE]);
    let listed = project.ok("kb-rs list");
    assert_contains(&listed, &format!("pods, registered as {BUNDLE}"));
    assert!(!listed.contains("match the same"), "{listed}");
    // Inside a bundle, nothing gives the new container its defaults.
    assert_patched(&cluster, &project, "side.unset");
    assert_denied_twice(&cluster, &project);
    let run = |line: &str| cluster.run_in(&project, line);
    let audited = run("kb-rs audit").exits(1).stdout;
    for name in ["validate--v1-pod-a", "validate--v1-pod-b"] {
        assert_contains(&audited, name);
    }
    assert_contains(&run("kb-rs status").stdout, "2 paths registered");
    run("kb-rs undeploy --webhook validate--v1-pod-b")
        .fails("part of the bundle validate-bundle-pods");
    project.write(
        "open/kustomization.yaml",
        "resources: [../config/default]\npatches:\n- target: {kind: ValidatingWebhookConfiguration}\n  \
         patch: '[{\"op\": \"add\", \"path\": \"/webhooks/0/failurePolicy\", \"value\": \"Ignore\"}]'\n",
    );
    run("kb-rs deploy --config open").fails("an overlay cannot change it");

    project.replace("src/webhooks/validate_core_v1_pod_b.rs", MARKER, "");
    for (module, _) in &RULES[..3] {
        let file = format!("src/webhooks/{module}.rs");
        project.replace(&file, ",name=", ",reinvocationPolicy=IfNeeded,name=");
    }
    deploy("3");
    assert_same_turns(&cluster, &project);
    assert_eq!(
        names()[1..],
        [BUNDLE, "validate--v1-pod-b.bundled.example.com"]
    );
}

/// What `try` says of `object`, and the outcome of each handler in it.
fn tried(project: &Project, object: &Value) -> (Value, Vec<Value>) {
    project.write("pod.json", object.to_string());
    let report = project.run("kb-rs try -o json -f pod.json").stdout;
    let item = documents(&report)[0]["objects"][0].clone();
    let outcomes = items(&item["webhooks"])
        .iter()
        .map(|it| it["outcome"].clone());
    let outcomes = outcomes.collect();
    (item, outcomes)
}

/// The second mutator fails, and the third says what it `saw` of the first one's work.
fn assert_patched(cluster: &Cluster, project: &Project, saw: &str) {
    let shaky = pod("shaky", "app:1");
    let path = "/api/v1/namespaces/default/pods?dryRun=All";
    let stored = cluster
        .api()
        .post(path, &shaky)
        .unwrap()
        .into_body()
        .unwrap();
    let (item, outcomes) = tried(project, &shaky);
    assert_eq!(
        outcomes,
        ["patched", "ignored", "patched", "allowed", "allowed"]
    );
    for object in [&stored, &item["object"]] {
        assert_eq!(object["metadata"]["labels"], json!({"saw": saw}));
        assert_eq!(object["spec"]["containers"][1]["name"], "side");
    }
}

/// With `IfNeeded`, `try` runs each mutator as often as the server does.
fn assert_same_turns(cluster: &Cluster, project: &Project) {
    eventually("the old replicas to end", || {
        cluster.node().replicas.len() == 2
    });
    let (good, names) = (
        pod("good", "app:1"),
        ["a", "b", "c"].map(|it| format!("mutate--v1-pod-{it}")),
    );
    let series = |name| format!("kb_webhook_requests_total{{webhook=\"/{name}\"");
    let turns = || {
        names
            .each_ref()
            .map(|name| cluster.metric(&series(name)) as usize)
    };
    let before = turns();
    cluster.feed("create --dry-run=server", &good).ok();
    let (after, (item, _)) = (turns(), tried(project, &good));
    for (index, name) in names.iter().enumerate() {
        let parts = items(&item["webhooks"]).iter();
        let count = parts
            .filter(|it| text(&it["name"]).starts_with(name))
            .count();
        assert_eq!(count, after[index] - before[index], "{name} in {item}");
    }
    assert!(after[0] - before[0] > after[2] - before[2]);
}

fn assert_denied_twice(cluster: &Cluster, project: &Project) {
    let worst = pod("worst", "app:1");
    let shown = cluster.feed("create", &worst).exits(1).stderr;
    let (item, outcomes) = tried(project, &worst);
    assert_eq!(outcomes[3..], ["denied", "denied"]);
    for part in &items(&item["webhooks"])[3..] {
        let line = format!("* {} [{}]", text(&part["reasons"][0]), text(&part["name"]));
        assert_contains(&shown, &line);
    }
}

#[test]
fn an_image_that_lacks_a_member_never_becomes_ready() {
    needs_cluster!();
    needs!("helm");
    let project = Project::init("stale", "--helm");
    let create = "kb-rs create webhook --kind Pod --programmatic-validation --bundle pods --name";
    project.ok(&format!("{create} a"));
    let cluster = Cluster::start();
    cluster.load_image(&project, "latest");
    project.ok(&format!("{create} b"));
    let refusals = || {
        (cluster
            .logs()
            .matches("does not serve /validate-bundle-pods+/validate--v1-pod-b"))
        .count()
    };
    for (install, remove) in [
        ("kubectl apply -k config/default", "make undeploy"),
        ("kb-rs deploy --timeout 1s", "make undeploy"),
        (
            "helm install stale charts/stale -n charted --create-namespace",
            "helm uninstall stale -n charted",
        ),
    ] {
        let before = refusals();
        let installed = cluster.run_in(&project, install);
        assert_eq!(
            installed.status != 0,
            install.contains("deploy"),
            "{}",
            installed.stderr
        );
        eventually("the replicas to say what they lack", || refusals() > before);
        assert!(cluster.node().replicas.iter().all(|it| !it.is_ready));
        cluster.run_in(&project, "kb-rs status").exits(1);
        cluster.run_in(&project, remove).ok();
        eventually("the replicas to end", || cluster.node().replicas.is_empty());
    }
}

#[test]
fn the_chart_relaxes_a_bundle_only_with_all_its_members() {
    needs!("helm");
    let project = Project::init("bundled", "--helm");
    let create = "kb-rs create webhook --kind Pod --bundle pods --name";
    project.ok(&format!("{create} a"));
    let [a, b] = ["a", "b"].map(|name| format!("src/webhooks/mutate_core_v1_pod_{name}.rs"));
    project.replace(&a, "// +kb-rs:imageUpdates\n", "");
    project.ok(&format!("{create} b"));
    assert!(
        !project.read(&b).contains("imageUpdates"),
        "it follows its bundle"
    );
    project.ok(&format!(
        "{create} c --programmatic-validation --enforcement warn"
    ));
    project.refuses(&format!("{create} d --verbs update"), "differ in `verbs`");
    let render = |values: Value| {
        project.write("values.json", values.to_string());
        project.run("helm template one charts/bundled -f values.json")
    };
    let failure_policies = |modes: Value| {
        let objects = documents(&render(json!({"policy": {"webhooks": modes}})).ok());
        let webhooks = &find(&objects, "ValidatingWebhookConfiguration", "")["webhooks"];
        Vec::from_iter(items(webhooks).iter().map(|it| it["failurePolicy"].clone()))
    };
    let mut modes = json!({"validate--v1-pod-a": {"mode": "warn"}});
    assert_eq!(failure_policies(modes.clone()), ["Fail"]);
    modes["validate--v1-pod-b"] = json!({"mode": "off"});
    assert_eq!(failure_policies(modes), ["Ignore"]);

    render(json!({"webhooks": {"validate--v1-pod-a.bundled.example.com": {"enabled": false}}}))
        .fails("is registered as part of the bundle");
    render(json!({"webhooks": {BUNDLE: {"failurePolicy": "Ignore"}}}))
        .fails("a value cannot change it");
    render(json!({"webhooks": {BUNDLE: {"timeoutSeconds": 3}}})).ok();
}
