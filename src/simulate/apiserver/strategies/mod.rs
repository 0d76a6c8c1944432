//! What the API server does to an object before mutation, and between mutation and validation.
//!
//! The source is each kind's `strategy.go` in `pkg/registry`, and the generic store.

mod disabled;
mod pod;
mod service;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::Draw;
use super::defaults::{AUTOSCALER_STATUS, TEMPLATE_GENERATION, record_stored_version};
use super::draw::NOW;
use super::edit::Edit;
use crate::model::catalogue::{BUILT_IN, Resource};

pub(super) use service::is_external;

/// What [`prepare`] needs besides the object.
pub struct Context<'a> {
    /// The source of the object's uid, name and addresses.
    pub draw: Draw,
    /// The review's `userInfo`.
    pub user: &'a Value,
    /// Whether a custom resource has the `status` subresource.
    pub custom_has_status: bool,
    /// Whether the manifest had no labels and no webhook has patched it. Such a Job shares one Go
    /// map with its template, so it gets the labels that are generated for the template.
    pub shares_labels: bool,
}

/// The metadata that only the API server sets.
const SYSTEM_FIELDS: [&str; 5] = [
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.deletionGracePeriodSeconds",
];

/// Sets the metadata as mutators see it. `old` is the stored object of an update.
pub fn before_mutation(object: &mut Value, old: Option<&Value>) {
    object.unset("metadata.managedFields|selfLink");
    for field in SYSTEM_FIELDS {
        object.copy(field, old.unwrap_or(&Value::Null));
    }
    if let Some(old) = old {
        object.fill("metadata.generation", old.at("metadata.generation").clone());
    }
}

/// Turns what the last mutator left into what validators see.
pub fn prepare(resource: &Resource, object: &mut Value, old: Option<&Value>, context: &Context) {
    let (group, kind) = (&*resource.group, &*resource.kind);
    let is_only_a_request = resource.is_auth_review() || (group, kind) == ("", "Binding");
    match old {
        _ if is_only_a_request || resource.object_kind != kind => return,
        Some(old) => keep_metadata(object, old),
        None => create_metadata(object, context.draw),
    }
    if let (Some(subresource), Some(old)) = (&resource.subresource, old) {
        if subresource == "status" {
            object.copy("spec", old);
        }
        return;
    }
    let is_built_in = BUILT_IN
        .iter()
        .any(|it| it.kind == resource.kind && it.group == resource.group);
    if !is_built_in {
        return custom(object, old, context.custom_has_status);
    }
    disabled::drop_fields(resource, object, old);
    // A kubelet registers its Node with a status.
    if old.is_some() || kind != "Node" {
        object.copy("status", old.unwrap_or(&Value::Null));
    }
    match old {
        Some(old) => update(kind, object, old),
        None if kind == "Pod" => pod::create(object),
        None => create(kind, object, context),
    }
    create_or_update(kind, object, old, context.draw);
    let counted = counted_fields(kind);
    if !counted.is_empty() && (old.is_some() || kind != "CSIDriver") {
        count_generation(object, old, |new, old| {
            let differs =
                |path: &&str| new.at(path) != old.at(path) && !(new.lacks(path) && old.lacks(path));
            counted.iter().any(differs)
        });
    }
}

fn create_metadata(object: &mut Value, draw: Draw) {
    let metadata = object.make("metadata");
    metadata.put("uid", draw.uid());
    metadata.put("creationTimestamp", NOW);
    if metadata.text("name").is_empty() && metadata.has("generateName") {
        metadata.put("name", draw.name(metadata.text("generateName")));
    }
}

fn keep_metadata(object: &mut Value, old: &Value) {
    object.copy("metadata.generation", old);
    for field in SYSTEM_FIELDS {
        if old.has(field) && (field.ends_with("Timestamp") || !object.has(field)) {
            object.copy(field, old);
        }
    }
}

/// The fields whose changes `metadata.generation` counts. With none, a kind has no generation.
fn counted_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "CronJob"
        | "CSIDriver"
        | "CustomResourceDefinition"
        | "DaemonSet"
        | "DeviceClass"
        | "DeviceTaintRule"
        | "FlowSchema"
        | "HorizontalPodAutoscaler"
        | "Ingress"
        | "IngressClass"
        | "Job"
        | "MutatingAdmissionPolicy"
        | "MutatingAdmissionPolicyBinding"
        | "NetworkPolicy"
        | "Pod"
        | "PodDisruptionBudget"
        | "PriorityLevelConfiguration"
        | "ReplicaSet"
        | "ReplicationController"
        | "ResourceSlice"
        | "StatefulSet"
        | "ValidatingAdmissionPolicy"
        | "ValidatingAdmissionPolicyBinding" => &["spec"],
        "Deployment" => &["spec", "metadata.annotations"],
        "EndpointSlice" => &["endpoints", "ports", "metadata.labels"],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => &["webhooks"],
        "PodTemplate" => &["template"],
        _ => &[],
    }
}

fn count_generation(
    object: &mut Value,
    old: Option<&Value>,
    differs: impl FnOnce(&Value, &Value) -> bool,
) {
    if old.is_none_or(|old| differs(object, old)) {
        let last = old.and_then(|old| old.at("metadata.generation").as_i64());
        object.set("metadata.generation", last.unwrap_or(0).saturating_add(1));
    }
}

fn custom(object: &mut Value, old: Option<&Value>, has_status: bool) {
    if has_status {
        object.copy("status", old.unwrap_or(&Value::Null));
    }
    count_generation(object, old, |new, old| {
        let mut keys = new.entries("").chain(old.entries("")).map(|(key, _)| key);
        keys.any(|key| key != "metadata" && new.get(key) != old.get(key))
    });
}

fn create(kind: &str, object: &mut Value, context: &Context) {
    match kind {
        "APIService" if !object.has("spec.service") => {
            let available = json!({
                "type": "Available", "status": "True", "lastTransitionTime": NOW,
                "reason": "Local", "message": "Local APIServices are always available",
            });
            object.push("status.conditions", available);
        }
        "CertificateSigningRequest" => {
            for field in ["username", "uid", "groups", "extra"] {
                object.make("spec").copy(field, context.user);
            }
        }
        "DaemonSet" => set_template_generation(object, template_generation(object).max(1)),
        "Job" if object.at("spec.manualSelector") != true => {
            generate_selector(object, context.shares_labels);
        }
        "LimitRange" => object.fill("metadata.name", context.draw.uid()),
        "Namespace" => {
            object.set("status.phase", "Active");
            object.include("spec.finalizers", "kubernetes");
        }
        "Node" => object.unset("status.config"),
        "PersistentVolume" => {
            object.put(
                "status",
                json!({"phase": "Pending", "lastPhaseTransitionTime": NOW}),
            );
        }
        "PriorityClass" => object.set("metadata.generation", 1),
        _ => {}
    }
}

fn update(kind: &str, object: &mut Value, old: &Value) {
    match kind {
        "CertificateSigningRequest" => object.copy("spec", old),
        "DaemonSet" => {
            let is_changed = object.at("spec.template") != old.at("spec.template");
            let generation = template_generation(old).saturating_add(is_changed.into());
            set_template_generation(object, generation);
        }
        "DeviceTaintRule" => {
            let is_kept = |path| object.at(path) == old.at(path);
            if is_kept("spec.taint.timeAdded") && !is_kept("spec.taint.effect") {
                object.set("spec.taint.timeAdded", NOW);
            }
        }
        "Namespace" => object.copy("spec.finalizers", old),
        "Pod" => object.fill("spec.resources", old.at("spec.resources").clone()),
        _ => {}
    }
}

fn create_or_update(kind: &str, object: &mut Value, old: Option<&Value>, draw: Draw) {
    let stored = old.unwrap_or(&Value::Null);
    match kind {
        "CustomResourceDefinition" => record_stored_version(object),
        "EndpointSlice" if object["endpoints"] != stored["endpoints"] => {
            object.unset("endpoints.*.deprecatedTopology");
        }
        "HorizontalPodAutoscaler" => {
            for key in AUTOSCALER_STATUS {
                let kept = stored.at("metadata.annotations")[key].clone();
                object.make("metadata.annotations").put(key, kept);
            }
        }
        "Namespace" => label_namespace(object),
        "PersistentVolumeClaim" => data_sources(object.make("spec"), &stored["spec"]),
        "Service" => service::prepare(object, old, draw),
        "ServiceAccount" => object.each("secrets.*", |secret| {
            *secret = json!({"name": secret["name"]});
        }),
        _ => {}
    }
}

/// Gives a Namespace the label that holds its name.
pub(super) fn label_namespace(namespace: &mut Value) {
    let name = namespace.at("metadata.name").clone();
    if !name.is_null() {
        namespace
            .make("metadata.labels")
            .put("kubernetes.io/metadata.name", name);
    }
}

fn template_generation(daemon_set: &Value) -> i64 {
    let annotation = &daemon_set.at("metadata.annotations")[TEMPLATE_GENERATION];
    annotation.text("").parse().unwrap_or(0)
}

fn set_template_generation(daemon_set: &mut Value, generation: i64) {
    daemon_set
        .make("metadata.annotations")
        .put(TEMPLATE_GENERATION, generation.to_string());
}

fn generate_selector(job: &mut Value, shares_labels: bool) {
    const LABELS: &str = "spec.template.metadata.labels";
    const UID: &str = "batch.kubernetes.io/controller-uid";
    let shares_labels = shares_labels && !job.lacks(LABELS);
    for (path, key, source) in [
        (LABELS, "job-name", "metadata.name"),
        (LABELS, "batch.kubernetes.io/job-name", "metadata.name"),
        (LABELS, "controller-uid", "metadata.uid"),
        (LABELS, UID, "metadata.uid"),
        ("spec.selector.matchLabels", UID, "metadata.uid"),
    ] {
        if job.at(path)[key].is_null() {
            let value = job.at(source).clone();
            job.make(path).put(key, value);
        }
    }
    if shares_labels {
        job.set("metadata.labels", job.at(LABELS).clone());
    }
}

/// Makes a claim's `dataSource` and `dataSourceRef` agree.
fn data_sources(spec: &mut Value, old: &Value) {
    if !spec.text("dataSourceRef.namespace").is_empty() && !old.has("dataSourceRef") {
        spec.unset("dataSourceRef");
    }
    let is_known = matches!(
        (
            spec.text("dataSource.apiGroup"),
            spec.text("dataSource.kind")
        ),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !(is_known || spec.has("dataSourceRef") || old.has("dataSource") || old.has("dataSourceRef"))
    {
        spec.unset("dataSource");
    }
    spec.fill("dataSourceRef", spec["dataSource"].clone());
    if spec.text("dataSourceRef.namespace").is_empty() {
        spec.fill("dataSource", spec["dataSourceRef"].clone());
        spec.unset("dataSource.namespace");
    }
}
