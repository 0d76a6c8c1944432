//! What `kb-rs try` makes of a request, and how it says so.

use serde_json::{Value, json};

use super::{Manifest, PROJECT, labelled, list, pod_to, try_objects, within};
use crate::support::{Ran, assert_contains, command, documents, items, run};

fn production() -> Value {
    labelled("Namespace", "prod", json!({"tier": "prod"}))
}

fn mixed() -> Vec<Value> {
    let mut with_sidecar = pod_to("nothing");
    with_sidecar["metadata"]["labels"]["sidecar"] = "".into();
    vec![
        production(),
        within(
            "prod",
            labelled("ConfigMap", "chained", json!({"mode": "on"})),
        ),
        within(
            "prod",
            labelled("ConfigMap", "denied", json!({"deny": "m3"})),
        ),
        within(
            "prod",
            labelled("ConfigMap", "unsure", json!({"strict": "yes"})),
        ),
        with_sidecar,
        labelled("ServiceAccount", "unwatched", json!({})),
    ]
}

#[test]
fn reports_calls_diffs_and_verdicts() {
    snapshot!("try_report", try_objects("", &mixed()).exits(1).stdout);
    snapshot!(
        "try_quiet",
        try_objects("-q", &mixed()[3..]).exits(2).stdout
    );
}

#[test]
fn verbose_says_why_each_webhook_is_skipped() {
    let objects = [
        within("kube-system", labelled("ConfigMap", "exempt", json!({}))),
        within(
            "dev",
            labelled("ConfigMap", "unselected", json!({"mode": "skip"})),
        ),
    ];
    let with = Manifest::of(&[labelled("Namespace", "dev", json!({}))]);
    snapshot!(
        "try_verbose",
        try_objects(&format!("-v --with {with}"), &objects).ok()
    );
}

#[test]
fn json_is_for_scripts() {
    snapshot!("try_json", try_objects("-o json", &mixed()[4..]).ok());
}

#[test]
fn yaml_holds_only_the_admitted_objects() {
    let ran = try_objects("-o yaml", &mixed()).exits(1);
    let objects = documents(&ran.stdout);
    let names: Vec<_> = objects
        .iter()
        .map(|object| &object["metadata"]["name"])
        .collect();
    assert_eq!(names, ["prod", "chained", "web", "unwatched"]);
    assert_eq!(objects[2]["spec"]["containers"][0]["name"], "proxy");
    assert!(
        objects[2]["metadata"]["namespace"].is_null(),
        "kubectl chooses the namespace"
    );
    assert_contains(&ran.stderr, "m3 was asked to deny");
}

#[test]
fn flags_shape_the_request() {
    let pod = [pod_to("describe")];
    let old = Manifest::of(&[labelled("Pod", "web", json!({"a": "", "b": ""}))]);
    let nobody = "kb-rs-try of system:authenticated";
    for (flags, seen) in [
        (
            "",
            format!("Create default/web by {nobody}, old labels: None"),
        ),
        (
            &format!("--old {old} -n shop"),
            format!("Update shop/web by {nobody}, old labels: Some(2)"),
        ),
        (
            "--operation UPDATE",
            format!("Update default/web by {nobody}, old labels: Some(1)"),
        ),
        ("--operation delete", "Delete default/web".into()),
        (
            "--as alice --as-group a --as-group b",
            "by alice of a+b+system:authenticated,".into(),
        ),
        (
            "--as system:serviceaccount:ci:bot",
            "of system:serviceaccounts+system:serviceaccounts:ci+system:authenticated,".into(),
        ),
    ] {
        assert_contains(&try_objects(flags, &pod).ok(), &seen);
    }
    let mut generated = pod_to("describe");
    generated["metadata"] = json!({"generateName": "web-", "labels": {"do": "describe"}});
    assert_contains(&try_objects("", &[generated]).ok(), "Create default/web-");
}

#[test]
fn a_read_that_finds_nothing_decides_nothing_until_the_world_is_given() {
    let pod = || pod_to("read-settings");
    let stdout = try_objects("", &[pod()]).exits(2).stdout;
    assert_contains(
        &stdout,
        "reads /api/v1/namespaces/default/configmaps/settings; supply that with --with",
    );

    let settings = labelled("ConfigMap", "settings", json!({}));
    assert_contains(
        &try_objects("--whole-cluster", &[pod()]).exits(1).stdout,
        "there are no settings",
    );
    let with = Manifest::of(std::slice::from_ref(&settings));
    assert_contains(
        &try_objects(&format!("--with {with} -n shop"), &[pod()]).ok(),
        "1 allowed",
    );
    assert_contains(
        &try_objects("-n prod", &[production(), pod(), settings]).ok(),
        "3 allowed",
    );
}

#[test]
fn a_later_object_of_another_kind_is_found_whatever_was_tried_before() {
    let map = |name| labelled("ConfigMap", name, json!({}));
    let old = Manifest::of(&[pod_to("nothing")]);
    let mut generated = pod_to("read-settings");
    generated["metadata"] = json!({"generateName": "web-", "labels": {"do": "read-settings"}});
    for (flags, pod) in [
        (String::new(), generated),
        (format!("--old {old}"), pod_to("read-settings")),
    ] {
        let objects = [production(), map("other"), pod, map("settings")];
        let stdout = try_objects(&format!("-n prod {flags}"), &objects).ok();
        assert_contains(&stdout, "4 allowed");
    }
}

/// Tries a Pod, and an object that no webhook matches, with a `State::new` that reads `how`.
fn try_after_start_up(how: &str, flags: &str) -> Ran {
    let objects = [
        pod_to("nothing"),
        labelled("ServiceAccount", "a", json!({})),
    ];
    let mut line = command(&PROJECT, &format!("kb-rs try {flags} -f -"));
    run(line.env("AT_START", how), &list(&objects))
}

#[test]
fn a_state_built_on_missing_objects_decides_nothing() {
    let namespace = labelled("Namespace", "shop", json!({}));
    let settings = within("shop", labelled("ConfigMap", "settings", json!({})));
    let with = Manifest::of(&[namespace, settings]);
    for (how, name) in [("get", "/settings"), ("list", ""), ("watch", "")] {
        let stdout = try_after_start_up(how, "").exits(2).stdout;
        assert_contains(
            &stdout,
            &format!("`State::new` reads /api/v1/namespaces/shop/configmaps{name}; supply that"),
        );
        assert_contains(&stdout, "1 allowed, 0 denied, 1 undetermined");
        let stdout = try_after_start_up(how, &format!("--with {with}")).ok();
        assert_contains(&stdout, "CREATE Pod default/web: allowed");
    }
    // A webhook has yet to admit the ConfigMap, so only its name finds it.
    try_after_start_up("get", &format!("-f {with}")).ok();
    try_after_start_up("list", &format!("-f {with}")).exits(2);

    // Known to be absent, the object leaves a cache empty, or keeps the server from starting.
    try_after_start_up("list", "--whole-cluster").ok();
    let refused = try_after_start_up("get", "--whole-cluster");
    assert_contains(&refused.exits(2).stderr, "cannot build the state");
}

#[test]
fn the_client_finds_a_kind_with_an_irregular_plural() {
    let mut goose = labelled("Goose", "gander", json!({}));
    goose["apiVersion"] = "farm.example.com/v1".into();
    let with = Manifest::of(&[goose]);
    let stdout = try_after_start_up("get-goose", &format!("--with {with}")).ok();
    assert_contains(&stdout, "2 allowed");
}

#[test]
fn what_cannot_be_known_offline_is_undetermined() {
    let custom = |api_version, kind| {
        json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": "a"},
            "spec": {},
        })
    };
    let mouse = custom("zoo.example.org/v1", "Mouse");
    let objects = [
        labelled("ConfigMap", "a", json!({})),
        labelled("Service", "a", json!({})),
        custom("shop.example.com/v1", "Widget"),
        mouse.clone(),
    ];
    snapshot!(
        "try_undetermined",
        try_objects("", &objects).exits(2).stdout
    );

    let mut crd = custom("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    crd["spec"] = json!({
        "group": "zoo.example.org",
        "scope": "Cluster",
        "names": {"kind": "Mouse", "plural": "mice"},
        "versions": [{"name": "v1", "served": true, "schema": {"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": true}}}],
    });
    let with = Manifest::of(&[crd]);
    assert_contains(
        &try_objects(&format!("--with {with}"), &[mouse])
            .exits(1)
            .stdout,
        "CREATE Mouse a: denied",
    );
}

#[test]
fn a_client_that_a_handler_builds_finds_no_cluster() {
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://cluster.invalid"}}],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let mut line = command(&PROJECT, "kb-rs try -f -");
    let stdout = run(
        line.env("KUBECONFIG", kubeconfig.path()),
        &pod_to("own-client").to_string(),
    )
    .ok();
    assert_contains(&stdout, "found no cluster");
}

#[test]
fn a_secrets_values_are_shown_only_when_asked_for() {
    let mut secret = labelled("Secret", "login", json!({}));
    secret["stringData"] = json!({"password": "hunter2"});
    let (before, after) = ("aHVudGVyMg==", "aHVudGVyMiE=");
    let ran = try_objects("-v", std::slice::from_ref(&secret)).exits(0);
    assert_contains(&ran.stdout, "+   password: (hidden, changed)");
    let output = ran.stdout + &ran.stderr;
    assert!(
        ["hunter2", before, after]
            .iter()
            .all(|value| !output.contains(value)),
        "{output}"
    );
    assert_eq!(
        documents(&try_objects("-o yaml", &[secret]).ok())[0]["data"]["password"],
        after
    );
}

#[test]
fn an_objects_text_cannot_steer_the_terminal() {
    let mut pod = pod_to("quote");
    pod["metadata"]["name"] = "a\u{1b}[2J\nb".into();
    pod["metadata"]["annotations"] = json!({"note": "\u{1b}]0;title\u{7}"});
    let mut line = command(&PROJECT, "kb-rs try -f -");
    let ran = run(
        line.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"),
        &pod.to_string(),
    )
    .exits(1);
    assert_contains(&ran.stdout, "\u{1b}[31mdenied");
    assert_contains(&ran.stdout, r"a\u{1b}[2J\nb");
    assert_contains(&ran.stdout, r"\u{1b}]0;title\u{7}");
    assert_contains(&ran.stderr, r"printed \u{1b}]0;title\u{7}");
}

#[test]
fn a_panic_is_a_failure_and_an_exit_is_an_error() {
    let stdout = try_objects("", &[pod_to("panic"), pod_to("nothing")])
        .exits(1)
        .stdout;
    assert_contains(&stdout, "the handler panicked at src/webhooks/rules.rs");
    assert_contains(&stdout, "1 allowed, 1 denied");
    assert_contains(
        &try_objects("", &[pod_to("exit")]).exits(2).stderr,
        "cannot call pods.test.example.com for CREATE Pod default/web: the project's binary ended (exit status: 7)",
    );
}

#[test]
fn a_handler_that_blocks_past_its_timeout_has_failed() {
    let stdout = try_objects("", &[labelled("LimitRange", "a", json!({}))])
        .exits(1)
        .stdout;
    assert_contains(&stdout, "did not finish within the timeout of 1s");
}

#[test]
fn reviews_are_replayed_as_they_are() {
    let reviews = crate::support::repository().join("tests/fixtures/reviews");
    let stdout = run(
        command(&PROJECT, "kb-rs try --as ignored -f").arg(reviews),
        "",
    )
    .exits(1)
    .stdout;
    for part in [
        "CONNECT Pod/exec shop/typical: denied",
        "admin may not exec",
        "DELETE Pod shop/typical: allowed",
        "UPDATE Deployment/scale shop/checkout: allowed",
        " allowed, 1 denied",
    ] {
        assert_contains(&stdout, part);
    }
}

#[test]
fn ten_thousand_objects_are_summed_up_by_namespace_and_webhook() {
    let pod = |index: usize| {
        let mut pod = within(
            ["a", "b"][index % 2],
            pod_to(if index.is_multiple_of(10) {
                "quote"
            } else {
                "nothing"
            }),
        );
        pod["metadata"]["name"] = format!("pod-{index}").into();
        pod
    };
    let pods: Vec<_> = (0..10_000).map(pod).collect();
    let report: Value =
        serde_json::from_str(&try_objects("-o json", &pods).exits(1).stdout).unwrap();
    assert_eq!(report["summary"]["allowed"], 9_000);
    assert_eq!(
        items(&report["summary"]["byNamespaceAndWebhook"]),
        [json!({
            "namespace": "a",
            "webhook": "pods.test.example.com",
            "denied": 1_000,
            "undetermined": 0,
            "changed": 0,
            "warned": 0,
        })]
    );
}

#[test]
fn a_local_run_does_not_take_the_shells_kubeconfig() {
    let line = "cargo run -- --webhook-port=0 --health-probe-bind-address=0";
    run(command(&PROJECT, line).env("AT_START", "get"), "").fails("only if you name one");
}
