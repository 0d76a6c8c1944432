//! What kustomize renders.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{OVERLAY, with_webhooks};
use crate::support::{Project, documents, find, items};

#[test]
fn every_scaffold_renders_unedited_the_same_each_time_and_with_no_secrets() {
    needs!("kustomize");
    for certs in ["self", "cert-manager", "provided"] {
        for project in [
            Project::init("no", &format!("--certs {certs}")),
            with_webhooks(&"x".repeat(47), &format!("--certs {certs}")),
        ] {
            let rendered = project.ok("kustomize build config/default");
            assert_eq!(project.ok("kustomize build config/default"), rendered);
            assert!(
                !rendered.contains("caBundle:")
                    && !rendered.contains("$(")
                    && !rendered.contains("BEGIN"),
                "{rendered}"
            );
            for object in documents(&rendered) {
                let limit = if object["kind"] == "Service" || object["kind"] == "Namespace" {
                    63
                } else {
                    253
                };
                assert!(
                    object["metadata"]["name"].as_str().unwrap().len() <= limit
                        && (object["kind"] == "ConfigMap" || object.get("data").is_none()),
                    "{object}"
                );
                assert_eq!(
                    object["metadata"]["labels"]["app.kubernetes.io/name"],
                    *project.name
                );
            }
        }
    }
    assert_eq!(
        with_webhooks("hooks", "")
            .run("kustomize build config/default")
            .stderr,
        ""
    );
}

#[test]
fn an_outer_overlay_reaches_cert_managers_references() {
    needs!("kustomize");
    let project = with_webhooks("hooks", "--certs cert-manager");
    project.write("overlay/kustomization.yaml", OVERLAY);
    let objects = project.kustomize("overlay");
    let (serving, ca) = (
        find(&objects, "Certificate", "-serving-cert"),
        find(&objects, "Certificate", "-ca"),
    );
    let issuer = find(&objects, "Issuer", "-ca-issuer");
    assert_eq!(
        serving["spec"]["dnsNames"],
        json!(["blue-hooks-webhook-service.platform.svc"])
    );
    assert_eq!(
        serving["spec"]["issuerRef"]["name"],
        issuer["metadata"]["name"]
    );
    assert_eq!(
        ca["spec"]["issuerRef"]["name"],
        find(&objects, "Issuer", "-selfsigned-issuer")["metadata"]["name"]
    );
    assert_eq!(
        (
            &issuer["spec"]["ca"]["secretName"],
            &ca["spec"]["secretName"]
        ),
        (&json!("blue-hooks-ca"), &json!("blue-hooks-ca"))
    );
    let volume = &find(&objects, "Deployment", "")["spec"]["template"]["spec"]["volumes"][0];
    assert_eq!(
        (
            &volume["secret"]["secretName"],
            &serving["spec"]["secretName"]
        ),
        (
            &json!("blue-hooks-serving-cert"),
            &json!("blue-hooks-serving-cert")
        )
    );
    for kind in [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ] {
        let configuration = find(&objects, kind, "");
        assert_eq!(
            configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
            "platform/blue-hooks-serving-cert"
        );
        let webhook = &configuration["webhooks"][0];
        assert_eq!(
            (
                &webhook["clientConfig"]["service"]["name"],
                &webhook["clientConfig"]["service"]["namespace"]
            ),
            (&json!("blue-hooks-webhook-service"), &json!("platform"))
        );
        assert_eq!(
            webhook["namespaceSelector"]["matchExpressions"][0]["values"][0],
            "platform"
        );
    }
}

#[test]
fn each_webhook_skips_its_own_namespace_however_it_is_composed() {
    needs!("kustomize", "kubectl");
    let [a, b] = ["a", "b"].map(|name| with_webhooks(name, ""));
    let selector = "// +kb-rs:namespaceSelector=tier notin (system)\n#[allow";
    a.replace("src/webhooks/validate_core_v1_pod.rs", "#[allow", selector);
    a.ok("kb-rs generate");
    let moved = "resources: [../config/default]\nnamespace: platform\n";
    a.write("moved/kustomization.yaml", moved);
    a.ok(&format!(
        "cp -r '{}' other",
        b.root.join("config").display()
    ));
    a.write(
        "both/kustomization.yaml",
        "resources: [../moved, ../other/default]\n",
    );
    let with_patch = |patch: &str| {
        let patch = format!("{{apiVersion: v1, kind: Namespace, {patch}}}");
        format!("{moved}patches: [{{target: {{kind: Namespace}}, patch: '{patch}'}}]\n")
    };
    let local =
        r#"metadata: {name: any, annotations: {config.kubernetes.io/local-config: "true"}}"#;
    a.write("local/kustomization.yaml", with_patch(local));
    for (folder, expected) in [
        ("both", &["b-system", "platform"][..]),
        ("local", &["platform"]),
    ] {
        let (objects, mut skipped) = (a.kustomize(folder), BTreeSet::new());
        for webhook in objects.iter().flat_map(|it| items(&it["webhooks"])) {
            let (exemption, marked) = items(&webhook["namespaceSelector"]["matchExpressions"])
                .split_last()
                .unwrap();
            assert!(marked.iter().all(|it| it["values"] == json!(["system"])));
            let own = &exemption["values"][0];
            assert_eq!(*own, webhook["clientConfig"]["service"]["namespace"]);
            skipped.extend(own.as_str());
        }
        assert_eq!(Vec::from_iter(skipped), expected);
        let guard = &find(&objects, "ValidatingAdmissionPolicy", "a-keep-namespace")["spec"];
        assert_eq!(
            guard["matchConstraints"]["resourceRules"][0]["resourceNames"],
            json!(["platform"])
        );
        assert_eq!(
            objects.iter().any(|it| it["kind"] == "Namespace"),
            folder == "both"
        );
    }
    a.share_builds();
    a.write(
        "removed/kustomization.yaml",
        with_patch("metadata: {name: any}, $patch: delete"),
    );
    a.refuses(
        "kb-rs build-installer --config removed",
        "skips a-system and not platform",
    );
}

#[test]
fn one_setting_moves_each_port_and_the_network() {
    needs!("kustomize");
    let project = Project::init(
        "hooks",
        "--webhook-port 10250 --health-port 10251 --metrics-port 10252 --host-network",
    );
    project.replace(
        "config/default/kustomization.yaml",
        "- ../generated\n",
        "- ../generated\n- ../components/monitoring\n- ../components/network-policy\n",
    );
    let rendered = project.ok("kustomize build config/default");
    assert!(
        ["9443", "8081", "8080"]
            .iter()
            .all(|old| !rendered.contains(old)),
        "{rendered}"
    );
    let objects = documents(&rendered);
    let spec = &find(&objects, "Deployment", "")["spec"]["template"]["spec"];
    assert_eq!(
        (&spec["hostNetwork"], &spec["dnsPolicy"]),
        (&json!(true), &json!("ClusterFirstWithHostNet"))
    );
    assert_eq!(
        spec["containers"][0]["args"],
        json!([
            "--webhook-port=10250",
            "--health-probe-bind-address=:10251",
            "--metrics-bind-address=:10252",
            "--policy=/policy/policy.yaml"
        ])
    );
    assert_eq!(
        Vec::from_iter(
            items(&spec["containers"][0]["ports"])
                .iter()
                .map(|port| &port["containerPort"])
        ),
        [10250, 10251, 10252]
    );
    assert_eq!(
        find(&objects, "NetworkPolicy", "")["spec"]["podSelector"]["matchLabels"],
        find(&objects, "Service", "-metrics")["spec"]["selector"]
    );
}

#[test]
fn a_role_stays_in_the_namespace_that_its_marker_names() {
    needs!("kustomize");
    let project = Project::init("hooks", "");
    let markers = ["system", "shop", "on"].map(|namespace| format!("// +kubebuilder:rbac:groups=core,resources=configmaps,verbs=get,namespace={namespace}\n"));
    project.write(
        "src/state.rs",
        markers.concat() + &project.read("src/state.rs").replace("//!", "//"),
    );
    project.ok("kb-rs generate");
    let objects = project.kustomize("config/default");
    for (suffix, namespace) in [
        ("-manager-role", "hooks-system"),
        ("-in-shop", "shop"),
        ("-in-on", "on"),
    ] {
        let (role, binding) = (
            find(&objects, "Role", suffix),
            find(&objects, "RoleBinding", suffix),
        );
        assert_eq!(
            [
                &role["metadata"]["namespace"],
                &binding["metadata"]["namespace"]
            ],
            [namespace; 2]
        );
        assert_eq!(binding["roleRef"]["name"], role["metadata"]["name"]);
        assert_eq!(
            binding["subjects"],
            json!([
                {
                    "kind": "ServiceAccount",
                    "name": "hooks-controller-manager",
                    "namespace": "hooks-system",
                },
            ])
        );
    }
}

#[test]
fn the_alerts_pass_promtool_and_fire() {
    needs!("promtool");
    let project = Project::init("hooks", "");
    let rules: &Value =
        &documents(&project.read("config/components/monitoring/alerts.yaml"))[0]["spec"];
    project.write("rules.json", rules.to_string());
    project.ok("promtool check rules rules.json");
    let series = |outcome: &str| {
        json!({
            "series": format!(r#"kb_webhook_requests_total{{job="hooks",webhook="/a",outcome="{outcome}"}}"#),
            "values": "0+10x20",
        })
    };
    let alert = json!({
        "exp_labels": {"severity": "critical", "webhook": "/a"},
        "exp_annotations": {"summary": "More than 1% of the calls to /a fail."},
    });
    let case = |outcome, alerts: Value| {
        json!({
            "input_series": [series("allowed"), series(outcome)],
            "interval": "1m",
            "alert_rule_test": [
                {"eval_time": "15m", "alertname": "WebhookCallsFailing", "exp_alerts": alerts},
            ],
        })
    };
    let down = json!({
        "exp_labels": {"severity": "critical"},
        "exp_annotations": {"summary": "No replica of hooks is ready, so its fail-closed webhooks refuse writes."},
    });
    let readiness = |second: &str, alerts: Value| {
        json!({
            "input_series": [
                {"series": r#"up{job="hooks",pod="a"}"#, "values": "1x9"},
                {"series": r#"kb_webhook_ready{job="hooks",pod="a"}"#, "values": "0x9"},
                {"series": r#"kb_webhook_ready{job="hooks",pod="b"}"#, "values": second},
            ],
            "interval": "1m",
            "alert_rule_test": [{"eval_time": "5m", "alertname": "WebhookDown", "exp_alerts": alerts}],
        })
    };
    let invalid = json!({
        "exp_labels": {"severity": "warning"},
        "exp_annotations": {"summary": "The policy file of hooks has a mistake, so new replicas cannot become ready."},
    });
    let policy = |values: &str, alerts: Value| {
        json!({
            "input_series": [{"series": r#"kb_webhook_policy_error{job="hooks"}"#, "values": values}],
            "interval": "1m",
            "alert_rule_test": [{"eval_time": "5m", "alertname": "WebhookPolicyInvalid", "exp_alerts": alerts}],
        })
    };
    project.write(
        "test.json",
        json!({
            "rule_files": ["rules.json"],
            "tests": [
                case("failed", json!([alert])),
                case("denied", json!([])),
                readiness("0x9", json!([down])),
                readiness("1x9", json!([])),
                policy("1x9", json!([invalid])),
                policy("0x9", json!([])),
            ],
        })
        .to_string(),
    );
    project.ok("promtool test rules test.json");
}

#[test]
fn workflows_and_scripts_pass_their_linters() {
    needs!("actionlint", "shellcheck");
    let project = Project::init("hooks", "--certs provided");
    project.ok("actionlint .github/workflows/test.yml .github/workflows/release.yml");
    let help = project.ok("make help");
    for target in "help manifests generate build run test lint docker-build docker-push docker-buildx deploy status undeploy build-installer install uninstall".split(' ') {
        crate::support::assert_contains(&help, &format!("  {target} "));
    }
    let line = "bash -c 'actionlint .github/workflows/*.yml && shellcheck .ci/run hack/*.sh examples/scaffold.sh'";
    crate::support::run(
        &mut crate::support::command(crate::support::repository(), line),
        "",
    )
    .ok();
}
