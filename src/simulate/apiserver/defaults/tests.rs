use super::super::testing::{assert_fields, resource, yaml};
use super::apply_defaults;
use super::image::pull_policy;

#[track_caller]
fn check(kind: &str, manifest: &str, expected: &str) {
    let mut object = yaml(manifest);
    apply_defaults(resource(kind), &mut object);
    assert_fields(&object, expected);
    let once = object.clone();
    apply_defaults(resource(kind), &mut object);
    assert_eq!(object, once);
}

#[test]
fn only_valid_references_to_latest_are_always_pulled() {
    let digest = format!("@sha256:{}", "a".repeat(64));
    for image in [
        "app",
        "app:latest",
        "host:5000/a__b/c--d",
        &format!("app:latest{digest}"),
    ] {
        assert_eq!(pull_policy(image), "Always", "{image}");
    }
    for image in [
        "",
        "app:1",
        "App",
        "${IMAGE}",
        "a..b",
        "app:latest@x",
        &format!("app{digest}"),
    ] {
        assert_eq!(pull_policy(image), "IfNotPresent", "{image}");
    }
}

#[test]
fn pods_get_more_than_templates() {
    let spec = "{hostNetwork: true, serviceAccount: old, volumes: [{name: v}], containers: \
        [{ports: [{containerPort: 80}], resources: {limits: {cpu: 1500u}}}]}";
    check(
        "Pod",
        &format!("spec: {spec}"),
        "{spec.containers.*.resources.requests.cpu: 2m, spec.containers.*.ports.*.hostPort: 80, \
         spec.serviceAccountName: old, spec.volumes.*.emptyDir: {}}",
    );
    check(
        "PodTemplate",
        &format!("template: {{spec: {spec}}}"),
        "{template.spec.containers.*.resources: {limits: {cpu: 2m}}, \
         template.spec.containers.*.ports.*.hostPort: ~}",
    );
}

#[test]
fn workload_defaults_depend_on_other_fields() {
    check(
        "Job",
        "spec: {}",
        "spec.completions|parallelism|backoffLimit: [1, 1, 6]",
    );
    check("Job", "spec: {parallelism: 2}", "spec.completions: ~");
    check(
        "Deployment",
        "spec: {strategy: {type: Recreate}}",
        "spec.strategy.rollingUpdate: ~",
    );
    check(
        "StatefulSet",
        "spec: {}",
        "spec.updateStrategy.rollingUpdate: {partition: 0, maxUnavailable: 1}",
    );
    check(
        "StatefulSet",
        "spec: {updateStrategy: {type: RollingUpdate}}",
        "spec.updateStrategy.rollingUpdate: ~",
    );
}

#[test]
fn services_get_the_policies_of_their_type() {
    let policies = "spec.internalTrafficPolicy|externalTrafficPolicy";
    check(
        "Service",
        "spec: {type: ExternalName}",
        &format!("{policies}: ~"),
    );
    check(
        "Service",
        "spec: {externalIPs: [a]}",
        &format!("{policies}: [Cluster, Cluster]"),
    );
    check(
        "Service",
        "spec: {ports: [{port: 80, targetPort: 0}]}",
        "spec.ports.*.targetPort: 80",
    );
}

#[test]
fn fields_are_derived_from_their_neighbours() {
    check(
        "Secret",
        "{data: {a: eA==}, stringData: {a: b}}",
        "{data.a: Yg==, stringData: ~}",
    );
    check(
        "Node",
        "spec: {podCIDR: a, podCIDRs: [b, c]}",
        "spec.podCIDRs: [a]",
    );
    check(
        "NetworkPolicy",
        "spec: {egress: [{}]}",
        "spec.policyTypes: [Ingress, Egress]",
    );
    check(
        "LimitRange",
        "spec: {limits: [{type: Container, max: {cpu: '2'}, min: {cpu: '1', memory: 1Mi}}]}",
        "spec.limits.*.defaultRequest: {cpu: '2', memory: 1Mi}",
    );
}
