use serde_json::{Value, json};

use crate::support::{Project, assert_contains};

/// The only webhook that `create webhook` with `flags` makes.
fn validator(flags: &str) -> Value {
    let project = Project::init("hooks", "");
    project.ok(&format!(
        "kb-rs create webhook --programmatic-validation {flags}"
    ));
    project.webhooks().remove(0)
}

#[test]
fn the_path_rule_holds_however_the_kind_is_spelt() {
    for (flags, group, resource, path) in [
        ("--group core --kind Pod", "", "pods", "/validate--v1-pod"),
        ("--group '' --kind pod", "", "pods", "/validate--v1-pod"),
        (
            "--group APPS --version V1 --kind DEPLOYMENTS",
            "apps",
            "deployments",
            "/validate-apps-v1-deployment",
        ),
        (
            "--kind deploy",
            "apps",
            "deployments",
            "/validate-apps-v1-deployment",
        ),
        (
            "--group networking --kind Ingress",
            "networking.k8s.io",
            "ingresses",
            "/validate-networking-k8s-io-v1-ingress",
        ),
        (
            "--group networking.k8s.io --kind netpol",
            "networking.k8s.io",
            "networkpolicies",
            "/validate-networking-k8s-io-v1-networkpolicy",
        ),
        (
            "--group rbac --kind Role",
            "rbac.authorization.k8s.io",
            "roles",
            "/validate-rbac-authorization-k8s-io-v1-role",
        ),
        (
            "--kind EndpointSlice",
            "discovery.k8s.io",
            "endpointslices",
            "/validate-discovery-k8s-io-v1-endpointslice",
        ),
        (
            "--kind Endpoints",
            "",
            "endpoints",
            "/validate--v1-endpoints",
        ),
        (
            "--kind hpa",
            "autoscaling",
            "horizontalpodautoscalers",
            "/validate-autoscaling-v2-horizontalpodautoscaler",
        ),
        (
            "--kind Deployment --subresource scale --name cap",
            "apps",
            "deployments/scale",
            "/validate-apps-v1-deployment-scale-cap",
        ),
        (
            "--group cert-manager.io --version v1 --kind Certificate",
            "cert-manager.io",
            "certificates",
            "/validate-cert-manager-io-v1-certificate",
        ),
        (
            "--group gateway.networking.k8s.io --version v1 --kind Gateway",
            "gateway.networking.k8s.io",
            "gateways",
            "/validate-gateway-networking-k8s-io-v1-gateway",
        ),
        (
            "--group serving.knative.dev --version v1 --kind Service",
            "serving.knative.dev",
            "services",
            "/validate-serving-knative-dev-v1-service",
        ),
        (
            "--group zoo.example.org --version v1 --kind Mouse --plural mice",
            "zoo.example.org",
            "mice",
            "/validate-zoo-example-org-v1-mouse",
        ),
        (
            "--kind Pod --validation-path /checks/pods.v2",
            "",
            "pods",
            "/checks/pods.v2",
        ),
    ] {
        let webhook = validator(flags);
        let found = (
            &webhook["rules"][0]["apiGroups"],
            &webhook["rules"][0]["resources"],
            &webhook["clientConfig"]["service"]["path"],
        );
        assert_eq!(
            found,
            (&json!([group]), &json!([resource]), &json!(path)),
            "{flags}"
        );
    }
}

#[test]
fn default_verbs_are_those_that_the_resource_has() {
    for (flags, verbs) in [
        ("--kind ConfigMap", json!(["CREATE", "UPDATE"])),
        ("--kind Binding", json!(["CREATE"])),
        (
            "--group a.example.org --version v1 --kind B --subresource scale",
            json!(["UPDATE"]),
        ),
        ("--kind Pod --subresource exec", json!(["CONNECT"])),
        ("--kind Pod --subresource eviction", json!(["CREATE"])),
        (
            "--kind Pod --subresource ephemeralcontainers",
            json!(["UPDATE"]),
        ),
        (
            "--kind ServiceAccount --subresource token",
            json!(["CREATE"]),
        ),
        (
            "--kind Pod --verbs DELETE,create",
            json!(["CREATE", "DELETE"]),
        ),
    ] {
        assert_eq!(validator(flags)["rules"][0]["operations"], verbs, "{flags}");
    }
}

#[test]
fn mistakes_are_refused_with_their_fix() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Secret");
    for (flags, reason) in [
        ("--group app --kind Deployment", "did you mean `apps`"),
        (
            "--group extensions --kind Ingress",
            "Ingress is in `networking.k8s.io`",
        ),
        (
            "--group netwroking --kind Ingress",
            "did you mean `networking.k8s.io`",
        ),
        (
            "--group networking.k8.io --kind Ingress",
            "did you mean `networking.k8s.io`",
        ),
        (
            "--group apps.k8s.io --kind Deployment",
            "did you mean `apps`",
        ),
        ("--group apps/v1 --kind Deployment", "is an apiVersion"),
        ("--group shop --version v1 --kind Widget", "has a dot"),
        ("--kind Deplyment", "did you mean `Deployment`"),
        ("--group core --kind Deployment", "pass --group apps"),
        ("--kind Event", "--group core or --group events.k8s.io"),
        ("--kind Deployment --version v1beta1", "use one of: v1"),
        ("--kind Scale", "--subresource scale"),
        ("--kind Pod --subresource exce", "did you mean `exec`"),
        (
            "--kind Pod --subresource log",
            "webhooks never see pods/log",
        ),
        ("--kind ComponentStatus", "webhooks never see"),
        (
            "--kind ValidatingWebhookConfiguration",
            "Kubernetes exempts",
        ),
        ("--kind Pod --verbs patch", "arrives as UPDATE"),
        ("--kind Pod --verbs connect", "pods has no CONNECT"),
        ("--kind Node", "--failure-policy"),
        ("--kind IPAddress", "--failure-policy"),
        ("--kind TokenReview", "from 1.37 on"),
        ("--kind ConfigMap,SubjectAccessReview", "from 1.37 on"),
        ("--kind Eviction", "--kind Pod --subresource eviction"),
        (
            "--group cert-manager.io --kind Certificate",
            "pass --version",
        ),
        (
            "--kind Pod --defaulting-path /My_Hook",
            "the API server refuses the path",
        ),
        (
            "--kind Pod --validation-path /validate--v1-secret",
            "two handlers are served at",
        ),
        (
            "--kind Pod --defaulting --enforcement warn",
            "--programmatic-validation",
        ),
        (
            "--kind Pod --conversion --spoke v2",
            "Kubernetes converts its own kinds",
        ),
        ("--kind Secret --verbs delete", "other verbs"),
        ("--kind Pod --name ../../x", "is not a valid name"),
        (
            "--kind Pod --type 'a::B; fn x() {}'",
            "is not a path to a type",
        ),
        ("--kind Pod --type nowhere::Pod", "cargo add"),
        ("--workloads", "--name"),
    ] {
        project.refuses(&format!("kb-rs create webhook {flags}"), reason);
    }
}

#[test]
fn a_guessed_plural_is_printed() {
    let project = Project::init("hooks", "");
    for (kind, plural) in [
        ("GitRepository", "gitrepositories"),
        ("FunctionBuild", "functionbuilds"),
        ("Gateway", "gateways"),
        ("IngressClass", "ingressclasses"),
    ] {
        assert_contains(
            &project.ok(&format!(
                "kb-rs create webhook --group x.example.org --version v1 --kind {kind}"
            )),
            &format!("resource {plural} (a guess"),
        );
    }
}

#[test]
fn adding_a_webhook_never_touches_a_handler_and_repeating_changes_nothing() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Deployment --defaulting");
    project.write_rule("mutate_apps_v1_deployment", "    my_rule( deployment );");
    let edited = project.read("src/webhooks/mutate_apps_v1_deployment.rs");
    project.ok("kb-rs create webhook --kind Deployment");
    assert_eq!(
        project.read("src/webhooks/mutate_apps_v1_deployment.rs"),
        edited
    );
    assert_eq!(project.webhooks().len(), 2);

    // A handler is known by its marker, wherever its owner has moved it.
    std::fs::rename(
        project
            .root
            .join("src/webhooks/mutate_apps_v1_deployment.rs"),
        project.root.join("src/webhooks/defaults.rs"),
    )
    .unwrap();
    project.ok("kb-rs generate");
    let before = project.tree();
    assert_contains(
        &project.ok("kb-rs create webhook --kind Deployment"),
        "Nothing to change",
    );
    assert_eq!(project.tree(), before);
}

#[test]
fn handlers_for_like_kinds_never_collide() {
    let project = Project::init("hooks", "");
    let all = [
        "--group core --kind Event",
        "--group events --kind Event",
        "--kind hpa --version v1",
        "--kind hpa --version v2",
        "--kind Pod",
        "--kind Pod --name a",
        "--kind Pod --subresource status",
    ];
    for flags in all {
        project.ok(&format!("kb-rs create webhook {flags}"));
    }
    let names: std::collections::BTreeSet<_> = project
        .webhooks()
        .iter()
        .map(|webhook| webhook["name"].to_string())
        .collect();
    assert_eq!(names.len(), 2 * all.len());
    project.refuses(
        "kb-rs create webhook --kind Pod --name status",
        "other resources",
    );
}

#[test]
fn the_ways_round_a_validator_are_pointed_out_until_they_are_covered() {
    let project = Project::init("hooks", "");
    assert_contains(
        &project.run("kb-rs create webhook --kind Pod").stderr,
        "--subresource ephemeralcontainers",
    );
    project.ok("kb-rs create webhook --kind Pod --subresource ephemeralcontainers");
    assert_contains(
        &project.run("kb-rs create webhook --kind Pod").stderr,
        "add a handler with --subresource resize",
    );
    project.ok("kb-rs create webhook --kind Pod --subresource resize");
    assert_eq!(project.run("kb-rs create webhook --kind Pod").stderr, "");
}
