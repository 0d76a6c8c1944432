use std::collections::HashSet;

use serde_json::Value;

use super::super::Draw;
use super::super::testing::{assert_fields, resource, yaml};
use super::{Context, before_mutation, prepare};

fn prepared(kind: &str, manifest: &str, old: Option<&Value>) -> Value {
    let mut object = yaml(manifest);
    let context = Context {
        draw: Draw(old.is_some().into()),
        user: &Value::Null,
        custom_has_status: false,
        shares_labels: false,
    };
    before_mutation(&mut object, old);
    prepare(resource(kind), &mut object, old, &context);
    object
}

#[test]
fn drawn_values_differ_between_objects() {
    for value in [Draw::uid, Draw::cluster_ip, Draw::hash, |draw: Draw| {
        draw.name("")
    }] {
        let values: HashSet<_> = (0..5000).map(Draw).map(value).collect();
        assert_eq!(values.len(), 5000);
    }
    assert_eq!(Draw(0).name(&"a".repeat(99)).len(), 63);
}

#[test]
fn generation_counts_changes_to_the_spec() {
    let old = prepared(
        "ReplicaSet",
        "{spec: {replicas: 1}, status: {replicas: 1}}",
        None,
    );
    assert_fields(&old, "{metadata.generation: 1, status: ~}");
    for (replicas, generation) in [(1, 1), (3, 2)] {
        let manifest =
            format!("{{metadata: {{labels: {{a: b}}}}, spec: {{replicas: {replicas}}}}}");
        let new = prepared("ReplicaSet", &manifest, Some(&old));
        assert_eq!(new["metadata"]["generation"], generation);
        assert_eq!(new["metadata"]["uid"], old["metadata"]["uid"]);
    }
    assert_fields(&prepared("ConfigMap", "{}", None), "metadata.generation: ~");
}

#[test]
fn a_pods_resources_decide_its_class() {
    let both = "{cpu: '1', memory: 1Gi}";
    let full = format!("{{resources: {{limits: {both}, requests: {both}}}}}");
    for (containers, class) in [
        ("{resources: {requests: {cpu: '0'}}}", "BestEffort"),
        (&full, "Guaranteed"),
        (&format!("{full}, {{}}"), "Burstable"),
    ] {
        let pod = prepared(
            "Pod",
            &format!("spec: {{containers: [{containers}]}}"),
            None,
        );
        assert_eq!(pod["status"]["qosClass"], class);
    }
}

#[test]
fn a_pods_own_resources_are_completed_from_its_containers() {
    let manifest = "spec: {resources: {limits: {cpu: '9', memory: 1Gi}}, \
         containers: [{resources: {requests: {cpu: '1'}}}], initContainers: \
         [{restartPolicy: Always, resources: {requests: {cpu: '2'}}}, {resources: {requests: {cpu: '3'}}}]}";
    let pod = prepared("Pod", manifest, None);
    assert_fields(&pod, "spec.resources.requests: {cpu: '5', memory: 1Gi}");
    let updated = prepared("Pod", "spec: {}", Some(&pod));
    assert_eq!(updated["spec"]["resources"], pod["spec"]["resources"]);

    let manifest = "spec: {resources: {requests: {cpu: '3', memory: 1Gi}}, containers: \
         [{resources: {limits: {cpu: '1', memory: 1Gi}}}, {resources: {limits: {cpu: '1'}}}]}";
    let pod = prepared("Pod", manifest, None);
    assert_fields(&pod, "spec.resources.limits: {cpu: '3'}");
}

#[test]
fn a_disabled_field_is_dropped_unless_the_stored_object_has_it() {
    let manifest = "spec: {schedulingGroup: {podGroupName: a}, containers: [{lifecycle: {stopSignal: SIGINT}}]}";
    assert_fields(&prepared("Pod", manifest, None), "spec: {containers: [{}]}");
    let old = yaml(manifest);
    assert_eq!(prepared("Pod", manifest, Some(&old))["spec"], old["spec"]);
}

#[test]
fn a_pods_metadata_reaches_its_spec() {
    let manifest = "
        metadata: {labels: {a: b}, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
        spec: {containers: [{name: c}], topologySpreadConstraints: [{labelSelector: {}, matchLabelKeys: [a, z]}]}";
    assert_fields(
        &prepared("Pod", manifest, None),
        "{spec.containers.*.securityContext.appArmorProfile.type: Unconfined, \
         spec.topologySpreadConstraints.*.labelSelector.matchExpressions: [{key: a, operator: In, values: [b]}]}",
    );
}

#[test]
fn a_service_keeps_what_was_allocated_while_its_type_needs_it() {
    let manifest = "spec: {type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53}]}";
    let old = prepared("Service", manifest, None);
    let ports = &old["spec"]["ports"];
    assert!(ports[0]["nodePort"].is_u64() && ports[0]["nodePort"] == ports[1]["nodePort"]);
    assert_eq!(prepared("Service", manifest, Some(&old)), old);
    let renamed = old.to_string().replace("NodePort", "ExternalName");
    assert_fields(
        &prepared("Service", &renamed, Some(&old)),
        "{spec.clusterIP|clusterIPs|ipFamilies: ~, spec.ports.*.nodePort: ~}",
    );
    assert_fields(
        &prepared("Service", "spec: {clusterIP: None}", None),
        "spec.ipFamilyPolicy|ipFamilies: [RequireDualStack, [IPv4, IPv6]]",
    );
}

#[test]
fn an_update_changes_a_services_families_only_with_its_policy() {
    for (before, policy, families) in [
        (
            "PreferDualStack, selector: {a: b}",
            "PreferDualStack",
            "[IPv4]",
        ),
        ("SingleStack", "PreferDualStack", "[IPv4, IPv6]"),
        ("RequireDualStack", "SingleStack", "[IPv4]"),
    ] {
        let manifest = format!("spec: {{clusterIP: None, ipFamilyPolicy: {before}}}");
        let old = prepared("Service", &manifest, None);
        let mut new = old.clone();
        new["spec"]["selector"].take();
        new["spec"]["ipFamilyPolicy"] = policy.into();
        let new = prepared("Service", &new.to_string(), Some(&old));
        assert_eq!(new["spec"]["ipFamilies"], yaml(families), "{before}");
    }
}

#[test]
fn a_claim_keeps_only_known_data_sources() {
    for (kind, names) in [("PersistentVolumeClaim", "[a, a]"), ("Other", "~")] {
        let manifest = format!("spec: {{dataSource: {{kind: {kind}, name: a}}}}");
        let claim = prepared("PersistentVolumeClaim", &manifest, None);
        assert_fields(
            &claim,
            &format!("spec.dataSource|dataSourceRef.name: {names}"),
        );
    }
}
