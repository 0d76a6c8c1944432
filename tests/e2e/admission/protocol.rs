//! Order, subresources, denials and failures, as the real API server and kubectl show them.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains, deployment, items, pod};

fn project() -> Project {
    let project = Project::init("protocol", "");
    let add = |flags: &str, module: &str, rule: &str| {
        project.ok(&format!("kb-rs create webhook {flags}"));
        project.write_rule(module, rule);
    };
    for name in ["b", "c", "a"] {
        let rule = format!(
            r#"config_map.annotations_mut().entry("order".into()).or_default().push('{name}');"#
        );
        add(
            &format!("--kind cm --defaulting --verbs create --name {name}"),
            &format!("mutate_core_v1_configmap_{name}"),
            &rule,
        );
    }
    project.ok("mv src/webhooks/mutate_core_v1_configmap_a.rs src/webhooks/z_last_file.rs");

    let validate = |flags: &str, module: &str, rule: &str| {
        add(
            &format!("--programmatic-validation {flags}"),
            &format!("validate_{module}"),
            rule,
        )
    };
    validate(
        "--kind deploy --subresource scale",
        "apps_v1_deployment_scale",
        r#"if scale.spec.as_ref().and_then(|spec| spec.replicas) > Some(5) { return Err(deny("at most 5 replicas")); }"#,
    );
    for (subresource, _) in SUBRESOURCES {
        let (kind, module) = if subresource == "token" {
            ("sa", "serviceaccount")
        } else {
            ("po", "pod")
        };
        let rule = r#"if request.name() == "guarded" { return Err(deny(format!("{} {} by {}", request.operation().as_str(), request.kind().kind, request.username()))); }"#;
        validate(
            &format!("--kind {kind} --subresource {subresource}"),
            &format!("core_v1_{module}_{subresource}"),
            rule,
        );
    }
    let misbehave = |object: &str| {
        format!(
            r#"match {object}.name_any().as_str() {{
                "panic" => panic!("on purpose"),
                "error" => Err(std::io::Error::other("the disk is full"))?,
                "slow" => std::future::pending().await,
                _ => {{}}
            }}"#
        )
    };
    for (kind, module, object, policy) in [
        ("sa", "core_v1_serviceaccount", "service_account", "fail"),
        ("quota", "core_v1_resourcequota", "resource_quota", "ignore"),
    ] {
        validate(
            &format!("--kind {kind} --failure-policy {policy}"),
            module,
            &misbehave(object),
        );
        project.replace(
            &format!("src/webhooks/validate_{module}.rs"),
            "sideEffects=None",
            "sideEffects=None,timeoutSeconds=3",
        );
    }
    project.write("src/state.rs", project.read("src/state.rs") + "#[derive(serde::Deserialize)]\n#[allow(dead_code)]\npub struct Numbers { data: Option<std::collections::BTreeMap<String, u8>> }\n");
    validate(
        "--kind Secret --type crate::state::Numbers",
        "core_v1_secret",
        "",
    );
    validate(
        "--kind Secret --type crate::state::Numbers --name lax --failure-policy ignore",
        "core_v1_secret_lax",
        "",
    );
    let fields = r#"if object.labels().contains_key("bad") {
        let errors = [FieldError::required("metadata.labels.team", "name a team"), FieldError::forbidden("metadata.labels.bad", "remove it")];
        return Err(deny_fields(errors).warn("see the wiki"));
    }"#;
    validate("--kind cm,deploy --name labels", "labels", fields);
    validate(
        "--kind cm --name trial --enforcement warn",
        "core_v1_configmap_trial",
        r#"if config_map.name_any() == "risky" { return Err(deny("too risky")); }"#,
    );
    validate(
        "--kind cm --name stacked --verbs create",
        "core_v1_configmap_stacked",
        r#"if config_map.name_any() == "twice" { return Ok(allow().warn(request.operation().as_str())); }"#,
    );
    let stacked = "src/webhooks/validate_core_v1_configmap_stacked.rs";
    let marker = project.marker(stacked);
    project.replace(
        stacked,
        &marker,
        &format!("{marker}\n{marker},verbs=update,name=updates.example.com"),
    );
    project.ok("kb-rs generate");
    project
}

/// Each subresource, with the operation and kind that its handler must see.
const SUBRESOURCES: [(&str, &str); 10] = [
    ("status", "UPDATE Pod"),
    ("ephemeralcontainers", "UPDATE Pod"),
    ("resize", "UPDATE Pod"),
    ("eviction", "CREATE Eviction"),
    ("binding", "CREATE Binding"),
    ("token", "CREATE TokenRequest"),
    ("exec", "CONNECT PodExecOptions"),
    ("attach", "CONNECT PodAttachOptions"),
    ("portforward", "CONNECT PodPortForwardOptions"),
    ("proxy", "CONNECT PodProxyOptions"),
];

#[test]
fn the_api_server_calls_handlers_as_their_markers_say() {
    needs_cluster!();
    let project = project();
    let cluster = Cluster::start();
    cluster.install(&project);
    mutators_run_in_the_listed_order(&cluster, &project);
    subresources_reach_their_handlers(&cluster);
    denials_and_warnings_reach_kubectl(&cluster);
    the_failure_policy_decides_failures(&cluster);

    project.ok("kb-rs delete webhook --kind cm,deploy --name labels --force");
    cluster.load_image(&project, "2");
    cluster.run_in(&project, "make deploy IMG=protocol:2").ok();
    cluster.wait_for_webhooks(2);
    assert!(
        cluster
            .registered()
            .iter()
            .all(|webhook| webhook["name"] != "validate-labels.protocol.example.com")
    );
    cluster.kubectl("label configmap ordered bad=yes").ok();
}

fn mutators_run_in_the_listed_order(cluster: &Cluster, project: &Project) {
    let list: Value = serde_json::from_str(&project.ok("kb-rs list -o json")).unwrap();
    let mutators = items(&list["webhooks"])
        .iter()
        .filter(|webhook| webhook["type"] == "mutating");
    let listed: String = mutators
        .map(|webhook| webhook["path"].as_str().unwrap().chars().last().unwrap())
        .collect();
    cluster.kubectl("create configmap ordered").ok();
    assert_eq!(
        (
            listed.as_str(),
            &cluster.get("configmap ordered")["metadata"]["annotations"]["order"]
        ),
        ("abc", &json!("abc"))
    );

    assert_eq!(
        cluster.kubectl("create configmap twice").exits(0).stderr,
        "Warning: CREATE\n"
    );
    assert_eq!(
        cluster.kubectl("label configmap twice a=b").exits(0).stderr,
        "Warning: UPDATE\n"
    );
}

fn subresources_reach_their_handlers(cluster: &Cluster) {
    cluster.feed("create", deployment("web", "app:1")).ok();
    cluster.kubectl("scale deployment web --replicas=3").ok();
    cluster
        .kubectl("scale deployment web --replicas=9")
        .fails("at most 5 replicas");

    cluster.feed("create", pod("guarded", "app:1")).ok();
    cluster.kubectl("create serviceaccount guarded").ok();
    for (subresource, seen) in SUBRESOURCES {
        let path = format!(
            "/api/v1/namespaces/default/{}/guarded/{subresource}",
            if subresource == "token" {
                "serviceaccounts"
            } else {
                "pods"
            }
        );
        let reply = match seen.split(' ').next().unwrap() {
            "UPDATE" => {
                cluster
                    .api()
                    .send("PATCH", &path, "application/merge-patch+json", &json!({}))
            }
            "CONNECT" => cluster.api().post(
                &format!("{path}?command=ls&stdout=true&ports=80"),
                &Value::Null,
            ),
            _ if subresource == "eviction" => cluster.api().post(
                &path,
                &json!({
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": "guarded"},
                }),
            ),
            _ => cluster.api().post(
                &path,
                &json!({
                    "metadata": {"name": "guarded"},
                    "target": {"name": "node"},
                    "spec": {},
                }),
            ),
        };
        assert_contains(
            &reply.unwrap().body.to_string(),
            &format!("denied the request: {seen} by admin"),
        );
    }
}

fn denials_and_warnings_reach_kubectl(cluster: &Cluster) {
    let mut bad = deployment("bad", "app:1");
    bad["metadata"]["labels"] = json!({"bad": "yes"});
    let shown = cluster.feed("apply", &bad).fails("is invalid");
    for part in [
        "metadata.labels.team",
        "name a team",
        "metadata.labels.bad",
        "remove it",
        "Warning: see the wiki",
    ] {
        assert_eq!(shown.matches(part).count(), 1, "{part} in {shown}");
    }
    cluster
        .kubectl("label configmap ordered bad=yes")
        .fails("name a team");

    assert_contains(
        &cluster.kubectl("create configmap risky").exits(0).stderr,
        "Warning: would be denied: too risky",
    );
    assert_eq!(cluster.metric(r#"kb_webhook_requests_total{webhook="/validate--v1-configmap-trial",outcome="would_deny"}"#), 1.0);
}

fn the_failure_policy_decides_failures(cluster: &Cluster) {
    for (name, reason) in [
        ("panic", "on purpose"),
        ("error", "the disk is full"),
        ("slow", "did not finish within"),
    ] {
        assert_contains(
            &cluster
                .kubectl(&format!("create serviceaccount {name}"))
                .fails(reason),
            "failed calling webhook",
        );
        cluster.kubectl(&format!("create quota {name}")).ok();
    }
    cluster.kubectl("create serviceaccount fine").ok();
    assert_eq!(
        cluster.metric(
            r#"kb_webhook_requests_total{webhook="/validate--v1-resourcequota",outcome="failed"}"#
        ),
        3.0
    );

    let shown = cluster
        .kubectl("create secret generic key --from-literal=password=hunter2")
        .fails("data.password");
    assert_contains(&shown, "\"validate--v1-secret.protocol");
    for text in [shown, cluster.logs()] {
        assert!(
            !text.contains("hunter2") && !text.contains("aHVudGVyMg"),
            "{text}"
        );
    }
}
