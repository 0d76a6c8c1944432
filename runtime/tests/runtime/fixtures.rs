//! Every kind that k8s-openapi has, with every field set.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::{Metadata, api};
use kb_runtime::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::handlers::edited;
use crate::support::shared;

fn fixtures() -> Option<Vec<Value>> {
    let files = std::fs::read_dir(shared("api-fixtures")?)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = files.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    });
    Some(
        files
            .map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
            .collect(),
    )
}

#[track_caller]
fn assert_exact<T>(fixture: &Value, metadata: fn(&mut T) -> &mut ObjectMeta)
where
    T: DeserializeOwned + Serialize + Send + Sync + 'static,
{
    edited(fixture, |_: &mut T| {}).assert_unchanged();
    let outcome = edited(fixture, move |object| {
        metadata(object)
            .labels
            .get_or_insert_default()
            .insert("a/b".into(), "c".into());
    });
    let label = json!({"op": "add", "path": "/metadata/labels/a~1b", "value": "c"});
    assert_eq!(
        outcome.assert_allowed().patch(),
        [label],
        "{}",
        fixture["kind"]
    );
}

fn assert_kind_is_exact<T>(fixtures: &[Value])
where
    T: Metadata<Ty = ObjectMeta> + DeserializeOwned + Serialize + Send + Sync + 'static,
{
    let fixture = fixtures
        .iter()
        .find(|object| object["apiVersion"] == T::API_VERSION && object["kind"] == T::KIND);
    assert_exact(fixture.expect(T::KIND), T::metadata_mut);
}

macro_rules! assert_kinds_are_exact {
    ($fixtures:expr; $($group:ident::$version:ident: $($kind:ident)*;)*) => {
        $($(assert_kind_is_exact::<api::$group::$version::$kind>($fixtures);)*)*
    };
}

#[test]
fn each_typed_kind_decodes_and_is_patched_exactly() {
    let Some(fixtures) = fixtures() else { return };
    assert_kinds_are_exact! {
        &fixtures;
        admissionregistration::v1: MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
            MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
            ValidatingWebhookConfiguration;
        admissionregistration::v1alpha1: MutatingAdmissionPolicy MutatingAdmissionPolicyBinding;
        admissionregistration::v1beta1: MutatingAdmissionPolicy MutatingAdmissionPolicyBinding;
        apiserverinternal::v1alpha1: StorageVersion;
        apps::v1: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet;
        authentication::v1: SelfSubjectReview TokenRequest TokenReview;
        authorization::v1: LocalSubjectAccessReview SelfSubjectAccessReview
            SelfSubjectRulesReview SubjectAccessReview;
        autoscaling::v1: HorizontalPodAutoscaler Scale;
        autoscaling::v2: HorizontalPodAutoscaler;
        batch::v1: CronJob Job;
        certificates::v1: CertificateSigningRequest;
        certificates::v1alpha1: ClusterTrustBundle;
        certificates::v1beta1: ClusterTrustBundle PodCertificateRequest;
        coordination::v1: Lease;
        coordination::v1alpha2: LeaseCandidate;
        coordination::v1beta1: LeaseCandidate;
        core::v1: Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node
            PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota
            Secret Service ServiceAccount;
        discovery::v1: EndpointSlice;
        events::v1: Event;
        flowcontrol::v1: FlowSchema PriorityLevelConfiguration;
        networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
        networking::v1beta1: IPAddress ServiceCIDR;
        node::v1: RuntimeClass;
        policy::v1: Eviction PodDisruptionBudget;
        rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
        resource::v1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
        resource::v1alpha3: DeviceTaintRule ResourcePoolStatusRequest;
        resource::v1beta1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
        resource::v1beta2: DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate
            ResourceSlice;
        scheduling::v1: PriorityClass;
        scheduling::v1alpha2: PodGroup Workload;
        storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment
            VolumeAttributesClass;
        storage::v1beta1: VolumeAttributesClass;
        storagemigration::v1beta1: StorageVersionMigration;
    }
}

#[test]
fn each_kind_is_patched_exactly_when_untyped() {
    let Some(fixtures) = fixtures() else { return };
    let objects: Vec<_> = fixtures
        .iter()
        .filter(|object| object["metadata"]["labels"].is_object())
        .collect();
    assert!(objects.len() > 100);
    for object in objects {
        assert_exact(object, |object: &mut DynamicObject| &mut object.metadata);
    }
}

#[test]
fn any_one_string_in_a_pod_is_changed_by_one_operation() {
    let Some(fixtures) = fixtures() else { return };
    let pod = fixtures
        .iter()
        .find(|object| object["kind"] == "Pod")
        .unwrap();
    let pointers = string_pointers(&pod["spec"], "/spec");
    assert!(pointers.len() > 300);
    for pointer in pointers {
        let mut wanted = pod.clone();
        *wanted.pointer_mut(&pointer).unwrap() = "changed".into();
        let replacement: api::core::v1::Pod = serde_json::from_value(wanted.clone()).unwrap();
        let outcome = edited(pod, move |pod: &mut api::core::v1::Pod| {
            *pod = replacement.clone()
        });
        assert_eq!(outcome.assert_allowed().json(), &wanted, "{pointer}");
        // An item that is nothing but a name is replaced whole.
        assert!(
            outcome.patch().len() == 1 || outcome.patch()[0]["op"] == "remove",
            "{outcome}"
        );
    }
}

fn string_pointers(value: &Value, pointer: &str) -> Vec<String> {
    let below = |step: String, value| string_pointers(value, &format!("{pointer}/{step}"));
    match value {
        Value::String(_) if pointer.ends_with("Timestamp") || pointer.ends_with("/time") => {
            Vec::new()
        }
        Value::String(_) => vec![pointer.to_owned()],
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| below(index.to_string(), item))
            .collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, value)| below(key.clone(), value))
            .collect(),
        _ => Vec::new(),
    }
}
