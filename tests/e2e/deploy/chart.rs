//! What Helm renders.

use std::collections::BTreeMap;

use kb_rs::input::text;
use serde_json::{Value, json};

use super::with_webhooks;
use crate::support::{Cluster, assert_contains, documents, find, items};

/// Under cert-manager the chart has a configuration for each webhook, so this splits shared ones.
fn by_webhook(object: Value) -> Vec<Value> {
    let name = text(&object["metadata"]["name"]);
    let is_injected =
        object["metadata"]["annotations"]["cert-manager.io/inject-ca-from"].is_string();
    if !is_injected || name.ends_with(".example.com") {
        return vec![object];
    }
    let single = |webhook: &Value| {
        let mut single = object.clone();
        single["metadata"]["name"] = format!("{name}-{}", text(&webhook["name"])).into();
        single["webhooks"] = json!([webhook]);
        single
    };
    items(&object["webhooks"]).iter().map(single).collect()
}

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
        .filter(|object| object["metadata"]["name"] != "hooks-keep-namespace")
        .flat_map(by_webhook)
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
        (
            "policy: {webhooks: {typo: {mode: warn}}}",
            "there is no webhook called \"typo\"",
        ),
        (
            "policy: {exceptions: [{webhook: typo, namespace: a, until: 2030-01-01, reason: b}]}",
            "there is no webhook called",
        ),
        (
            "policy: {exceptions: [{webhook: validate--v1-pod}]}",
            "is not complete",
        ),
        (
            "policy: {webhooks: {mutate--v1-pod: {mode: warn}}}",
            "warn is not a mode of",
        ),
        ("policy: {setting: {}}", "the keys here are settings"),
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

    project.write(
        "values.yaml",
        "policy: {webhooks: {validate--v1-pod: {mode: off}}}",
    );
    let objects = documents(&project.ok("helm template r charts/hooks -f values.yaml"));
    let webhooks = &find(&objects, "ValidatingWebhookConfiguration", "")["webhooks"];
    assert_eq!(
        [0, 1].map(|index| &webhooks[index]["failurePolicy"]),
        ["Ignore", "Fail"]
    );
    let file = text(&find(&objects, "ConfigMap", "-policy")["data"]["policy.yaml"]);
    assert_eq!(
        documents(file),
        [json!({"webhooks": {"validate--v1-pod": {"mode": false}}})]
    );
}

#[test]
fn the_optional_parts_match_kustomizes_and_are_accepted() {
    needs_cluster!();
    needs!("helm", "kustomize");
    let project = with_webhooks("hooks", "--helm --certs provided");
    let marker = "// +kb-rs:objectSelector=`tier=web`\n#[allow";
    project.replace("src/webhooks/validate_core_v1_pod.rs", "#[allow", marker);
    project.ok("kb-rs generate");
    let components = "- ../generated\n- ../components/monitoring\n- ../components/network-policy\n";
    project.replace(
        "config/default/kustomization.yaml",
        "- ../generated\n",
        components,
    );
    let values = "
monitoring: {enabled: true, labels: {release: 'on'}}
networkPolicy: {enabled: true}
serviceAccount: {annotations: {role: '1'}}
configurationAnnotations: {owner: shop}
extraEnv: [{name: POD_NAMESPACE, value: mine}]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /tmp}]
webhooks:
  validate--v1-secret.hooks.example.com: {enabled: false}
  validate--v1-pod.hooks.example.com: {objectSelector: {matchLabels: {tier: db, a: b}}}
";
    project.write("values.yaml", values);
    let objects =
        documents(&project.ok("helm template hooks charts/hooks -n default -f values.yaml"));
    let from_kustomize = project.kustomize("config/default");
    for (kind, name) in [
        ("PrometheusRule", ""),
        ("NetworkPolicy", ""),
        ("Service", "-metrics"),
    ] {
        assert_eq!(
            find(&objects, kind, name)["spec"],
            find(&from_kustomize, kind, name)["spec"]
        );
    }
    assert_eq!(
        find(&objects, "ConfigMap", "-dashboard")["data"],
        find(&from_kustomize, "ConfigMap", "-dashboard")["data"]
    );
    let monitor = find(&objects, "ServiceMonitor", "");
    assert_eq!(
        monitor["spec"]["endpoints"][0]["relabelings"][0]["replacement"],
        "hooks"
    );
    for (key, value) in monitor["spec"]["selector"]["matchLabels"]
        .as_object()
        .unwrap()
    {
        assert_eq!(
            find(&objects, "Service", "-metrics")["metadata"]["labels"][key],
            *value
        );
    }
    for object in [monitor, find(&objects, "PrometheusRule", "")] {
        assert_eq!(object["metadata"]["labels"]["release"], "on");
    }

    let cluster = Cluster::start();
    let built_in = Vec::from_iter(
        objects
            .iter()
            .filter(|it| it["apiVersion"] != "monitoring.coreos.com/v1"),
    );
    let list = json!({"apiVersion": "v1", "kind": "List", "items": built_in});
    cluster
        .feed("apply --server-side --validate=strict", list)
        .ok();
    let pod = &cluster.get("deployment hooks-controller-manager")["spec"]["template"]["spec"];
    let validating =
        cluster.get("validatingwebhookconfiguration hooks-validating-webhook-configuration");
    assert_eq!(
        json!([
            pod["containers"][0]["env"],
            pod["containers"][0]["volumeMounts"][2]["mountPath"],
            pod["volumes"][2]["name"],
            cluster.get("serviceaccount hooks-controller-manager")["metadata"]["annotations"],
            validating["metadata"]["annotations"]["owner"],
            items(&validating["webhooks"]).len(),
            validating["webhooks"][0]["objectSelector"],
        ]),
        json!([
            [{"name": "POD_NAMESPACE", "value": "mine"}],
            "/tmp",
            "scratch",
            {"role": "1"},
            "shop",
            1,
            {
                "matchLabels": {"a": "b", "tier": "web"},
                "matchExpressions": [{"key": "tier", "operator": "In", "values": ["db"]}],
            },
        ])
    );
    project
        .run("helm template r charts/hooks --kube-version 1.32.9")
        .fails("requires kubeVersion");
    project.ok("helm template r charts/hooks --kube-version 1.33.1-eks-1");
}
