//! What Helm renders.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::with_webhooks;
use crate::support::{assert_contains, documents, find};

/// The objects by kind and name, without what names the tool that installs them.
fn comparable(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let strip = |mut object: Value| {
        let metadata = &mut object["metadata"];
        metadata["labels"]
            .as_object_mut()
            .unwrap()
            .remove("app.kubernetes.io/managed-by");
        if let Some(annotations) = metadata["annotations"].as_object_mut() {
            annotations.remove("kb-rs-namespace");
        }
        metadata
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null() && *value != json!({}));
        (
            format!("{} {}", object["kind"], object["metadata"]["name"]),
            object,
        )
    };
    objects
        .into_iter()
        .filter(|object| object["kind"] != "Namespace")
        .map(strip)
        .collect()
}

#[test]
fn with_default_values_it_installs_what_kustomize_does() {
    needs!("helm", "kustomize");
    for flags in [
        "--certs self",
        "--certs cert-manager",
        "--certs provided --host-network --webhook-port 19443",
    ] {
        let project = with_webhooks("hooks", &format!("--helm {flags}"));
        project.ok("kb-rs create webhook --kind Namespace,ClusterRole");
        let markers = "// +kb-rs:matchCondition:name=text,expression=`request.name != '{{ fail \"x\" }}: # é'`
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get
// +kubebuilder:rbac:groups=core,resources=secrets,verbs=get,namespace=shop
// +kubebuilder:webhookconfiguration:mutating=false,name=checks
#[allow";
        project.replace("src/webhooks/validate_core_v1_pod.rs", "#[allow", markers);
        project.ok("kb-rs generate");
        project.ok("helm lint --strict charts/hooks");
        let from_helm = comparable(documents(
            &project.ok("helm template hooks charts/hooks --namespace hooks-system"),
        ));
        let from_kustomize = comparable(project.kustomize("config/default"));
        assert_eq!(
            Vec::from_iter(from_helm.keys()),
            Vec::from_iter(from_kustomize.keys()),
            "{flags}"
        );
        for (key, object) in &from_helm {
            assert_eq!(*object, from_kustomize[key], "{flags}");
        }
    }
}

#[test]
fn values_and_any_release_name_take_effect() {
    needs!("helm");
    let project = with_webhooks("hooks", "--helm");
    let overrides = json!({
        "failurePolicy": "Ignore",
        "timeoutSeconds": 3,
        "namespaceSelector": {"matchLabels": {"a": "b"}},
        "objectSelector": {"matchLabels": {"c": "d"}},
    });
    let values = json!({
        "image": {"repository": "example.com/hooks", "tag": "1.10"},
        "replicaCount": 3,
        "ports": {"webhook": 10250},
        "tolerations": [{"operator": "Exists"}],
        "certs": {"source": "provided", "secretName": "mine", "caBundle": "PEM"},
        "webhooks": {"validate--v1-pod.hooks.example.com": overrides},
    });
    project.write("values.json", values.to_string());
    let objects = documents(&project.ok(&format!(
        "helm template 1.{} charts/hooks --namespace 123 --values values.json",
        "x".repeat(51)
    )));

    let spec = &find(&objects, "Deployment", "")["spec"];
    let pod = &spec["template"]["spec"];
    assert_eq!(
        json!([
            spec["replicas"],
            pod["containers"][0]["image"],
            pod["containers"][0]["args"][0],
            pod["tolerations"],
            pod["volumes"][0]["secret"]["secretName"]
        ]),
        json!([
            3,
            "example.com/hooks:1.10",
            "--webhook-port=10250",
            [{"operator": "Exists"}],
            "mine",
        ])
    );
    let service = find(&objects, "Service", "")["metadata"]["name"]
        .as_str()
        .unwrap();
    assert!(kb_rs::model::names::is_lettered_label(service), "{service}");
    let webhooks = &find(&objects, "ValidatingWebhookConfiguration", "")["webhooks"];
    assert_eq!(
        webhooks[0]["clientConfig"],
        json!({
            "caBundle": "UEVN",
            "service": {"name": service, "namespace": "123", "path": "/validate--v1-pod"},
        })
    );
    let exemption = json!({
        "key": "kubernetes.io/metadata.name",
        "operator": "NotIn",
        "values": ["123", "kube-system", "kube-node-lease"],
    });
    assert_eq!(
        webhooks[0]["namespaceSelector"],
        json!({"matchLabels": {"a": "b"}, "matchExpressions": [exemption]})
    );
    assert_eq!(
        json!([
            webhooks[0]["failurePolicy"],
            webhooks[0]["timeoutSeconds"],
            webhooks[0]["objectSelector"],
            webhooks[1]["failurePolicy"]
        ]),
        json!(["Ignore", 3, {"matchLabels": {"c": "d"}}, "Fail"])
    );

    project
        .run("helm template r charts/hooks --set webhooks.typo.timeoutSeconds=1")
        .fails("there is no webhook called");
    for (values, reason) in [
        ("certs: {source: vault}", "certs/source"),
        ("image: {tag: 1.10}", "image/tag"),
        ("image: {repository: 'a/b:1'}", "image/repository"),
        ("ports: {webhook: 443}", "ports/webhook"),
        ("ports: {webhook: 8080}", "must differ"),
        ("webhooks: {x: {failurePolicy: ignore}}", "failurePolicy"),
    ] {
        project.write("values.yaml", values);
        project
            .run("helm template r charts/hooks -f values.yaml")
            .fails(reason);
    }
    project.write(
        "values.yaml",
        "image: {tag: 20270102, digest: 'sha256:abc'}\nwebhooks:\npodLabels:\n",
    );
    let rendered = project.ok("helm template r charts/hooks -f values.yaml");
    assert_contains(&rendered, "image: \"hooks:20270102@sha256:abc\"");
}
