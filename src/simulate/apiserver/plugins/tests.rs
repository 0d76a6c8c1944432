use serde_json::Value;

use super::super::Draw;
use super::super::testing::{assert_fields, resource, yaml};
use super::{Lookup, Stop, run_plugins};

/// Lists of objects by plural. Nothing is known of a plural that is not there.
struct Supplied(Value);

impl Lookup for Supplied {
    fn get(
        &self,
        _: &str,
        plural: &str,
        _: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Stop> {
        let objects = self.0[plural]
            .as_array()
            .ok_or(Stop::Unknown(plural.into()))?;
        Ok(objects
            .iter()
            .find(|it| it["metadata"]["name"] == name)
            .cloned())
    }

    fn list(&self, _: &str, plural: &str, _: Option<&str>) -> Result<Vec<Value>, Stop> {
        Ok(self.0[plural].as_array().cloned().unwrap_or_default())
    }
}

/// Also checks that reinvocation changes nothing.
fn admit(kind: &str, manifest: &str, cluster: &str) -> Result<Value, Stop> {
    let (mut object, cluster) = (yaml(manifest), Supplied(yaml(cluster)));
    run_plugins(resource(kind), &mut object, None, &cluster, Draw(1))?;
    let once = object.clone();
    run_plugins(resource(kind), &mut object, None, &cluster, Draw(1))?;
    assert_eq!(object, once);
    Ok(object)
}

#[test]
fn a_fresh_cluster_has_the_default_account_and_system_classes() {
    let manifest = "spec: {priorityClassName: system-node-critical, containers: [{name: a}]}";
    assert_fields(
        &admit("Pod", manifest, "{}").unwrap(),
        "{spec.priority: 2000001000, spec.serviceAccountName: default, \
         spec.containers.*.volumeMounts.*.readOnly: true, spec.tolerations.*.tolerationSeconds: [300, 300]}",
    );
}

#[test]
fn supplied_objects_shape_a_pod() {
    let cluster = "
        serviceaccounts: [{metadata: {name: default}, automountServiceAccountToken: false, imagePullSecrets: [{name: s}]}]
        limitranges: [{spec: {limits: [{type: Container, default: {memory: 1Gi, cpu: '1'}}]}}]
        priorityclasses:
        - {metadata: {name: high}, globalDefault: true, value: 9}
        - {metadata: {name: low}, globalDefault: true, value: 2}
        runtimeclasses: [{metadata: {name: r}, scheduling: {tolerations: [{operator: Exists}]}}]";
    let pod = admit(
        "Pod",
        "spec: {runtimeClassName: r, containers: [{name: a}]}",
        cluster,
    )
    .unwrap();
    assert_fields(
        &pod,
        "{spec.volumes: ~, spec.imagePullSecrets.*.name: s, spec.priorityClassName: low, \
         spec.tolerations: [{operator: Exists}], metadata.annotations: \
         {kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu, memory limit for container a'}}",
    );
}

#[test]
fn a_missing_object_is_refused_or_unknown() {
    let named = "spec: {serviceAccountName: a}";
    assert_eq!(
        admit("Pod", named, "{}"),
        Err(Stop::Unknown("serviceaccounts".into()))
    );
    for (manifest, reason) in [
        (named, "ServiceAccount \"a\" does not exist"),
        ("spec: {priority: 5}", "spec.priority is 5"),
    ] {
        let stop = admit("Pod", manifest, "serviceaccounts: []").unwrap_err();
        assert!(
            matches!(&stop, Stop::Refused(text) if text.contains(reason)),
            "{stop:?}"
        );
    }
}

#[test]
fn a_claim_that_names_no_class_gets_the_newest_default() {
    let mark = "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
    let cluster = format!(
        "storageclasses: [{{metadata: {{name: a, creationTimestamp: '2020', {mark}}}}}, \
         {{metadata: {{name: b, creationTimestamp: '2021', {mark}}}}}]"
    );
    for (manifest, class) in [("spec: {}", "b"), ("spec: {storageClassName: ''}", "")] {
        let claim = admit("PersistentVolumeClaim", manifest, &cluster).unwrap();
        assert_eq!(claim["spec"]["storageClassName"], class);
    }
}
