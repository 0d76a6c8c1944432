//! Defaults of the kinds that hold a Pod spec.

use serde_json::Value;

use super::super::edit::Edit;
use super::{core, drop_annotations, pod};
use crate::model::catalogue::Resource;

/// The annotation that counts the changes to a DaemonSet's template.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

const INIT_CONTAINER_ANNOTATIONS: [&str; 4] = [
    "pod.alpha.kubernetes.io/init-containers",
    "pod.alpha.kubernetes.io/init-container-statuses",
    "pod.beta.kubernetes.io/init-containers",
    "pod.beta.kubernetes.io/init-container-statuses",
];

/// Where objects of `resource` hold a Pod spec, if they do.
pub fn pod_spec_path(resource: &Resource) -> Option<&'static str> {
    match (&*resource.group, resource.object_kind.as_str()) {
        ("", "Pod") => Some("spec"),
        ("", "PodTemplate") => Some("template.spec"),
        ("", "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => Some("spec.template.spec"),
        ("batch", "CronJob") => Some("spec.jobTemplate.spec.template.spec"),
        _ => None,
    }
}

pub(super) fn apply(kind: &str, pod_spec_path: &str, object: &mut Value) {
    let template = pod_spec_path
        .rsplit_once('.')
        .map_or("", |(parent, _)| parent);
    object.each(template, |template| {
        drop_annotations(template, &INIT_CONTAINER_ANNOTATIONS);
        pod::spec(template.make("spec"));
    });
    if matches!(kind, "Job" | "ReplicationController") && object.lacks("metadata.labels") {
        object.set(
            "metadata.labels",
            object.at("spec.template.metadata.labels").clone(),
        );
    }
    if kind == "DaemonSet" {
        let annotations = object.make("metadata.annotations");
        if annotations[TEMPLATE_GENERATION].is_null() {
            annotations.put(TEMPLATE_GENERATION, "0");
        }
    }
    object.each("spec", |spec| match kind {
        "CronJob" => {
            spec.fill("concurrencyPolicy", "Allow");
            spec.fill("suspend", false);
            spec.fill("successfulJobsHistoryLimit", 3);
            spec.fill("failedJobsHistoryLimit", 1);
            spec.each("jobTemplate.spec", failure_policy);
        }
        "DaemonSet" => {
            spec.fill("revisionHistoryLimit", 10);
            rolling_update(spec.make("updateStrategy"), 1.into(), 0.into());
        }
        "Deployment" => {
            spec.fill("replicas", 1);
            spec.fill("revisionHistoryLimit", 10);
            spec.fill("progressDeadlineSeconds", 600);
            rolling_update(spec.make("strategy"), "25%".into(), "25%".into());
        }
        "Job" => job(spec),
        "ReplicaSet" => spec.fill("replicas", 1),
        "ReplicationController" => {
            spec.fill("replicas", 1);
            spec.fill("selector", spec.at("template.metadata.labels").clone());
        }
        "StatefulSet" => stateful_set(spec),
        _ => {}
    });
}

fn rolling_update(strategy: &mut Value, unavailable: Value, surge: Value) {
    strategy.fill("type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        let bounds = strategy.make("rollingUpdate");
        bounds.fill("maxUnavailable", unavailable);
        bounds.fill("maxSurge", surge);
    }
    // Whatever the type, the internal version has no way to leave these out.
    strategy.fill("rollingUpdate.maxUnavailable|maxSurge", 0);
}

fn job(spec: &mut Value) {
    if !spec.has("parallelism") {
        spec.fill("parallelism|completions", 1);
    }
    let per_index = spec.has("backoffLimitPerIndex");
    spec.fill("backoffLimit", if per_index { i32::MAX } else { 6 });
    spec.fill("completionMode", "NonIndexed");
    spec.fill("suspend|manualSelector", false);
    if spec.has("podFailurePolicy") {
        spec.fill("podReplacementPolicy", "Failed");
    }
    spec.fill("podReplacementPolicy", "TerminatingOrFailed");
    failure_policy(spec);
}

fn failure_policy(job_spec: &mut Value) {
    job_spec.fill_zero("podFailurePolicy.rules.*.onPodConditions.*.status", "True");
}

fn stateful_set(spec: &mut Value) {
    spec.fill("replicas", 1);
    spec.fill("revisionHistoryLimit", 10);
    spec.fill("podManagementPolicy", "OrderedReady");
    let retention = spec.make("persistentVolumeClaimRetentionPolicy");
    retention.fill("whenDeleted|whenScaled", "Retain");
    let strategy = spec.make("updateStrategy");
    // A strategy that names its type gets no `rollingUpdate`.
    if !strategy.has("type") {
        strategy.put("type", "RollingUpdate");
        strategy.make("rollingUpdate");
    }
    if strategy["type"] == "RollingUpdate" {
        strategy.fill("rollingUpdate.partition", 0);
        strategy.fill("rollingUpdate.maxUnavailable", 1);
    }
    spec.each("volumeClaimTemplates.*", |claim| {
        claim.put("apiVersion", "v1");
        claim.put("kind", "PersistentVolumeClaim");
        core::claim(claim);
    });
}
