//! The fields of features that are off by default, which the API server drops.

use serde_json::Value;

use super::super::defaults::pod_spec_path;
use super::super::edit::{CONTAINERS, Edit};
use crate::model::catalogue::Resource;

/// Patterns within objects of `kind`.
fn of_kind(kind: &str) -> &'static [&'static str] {
    match kind {
        "CronJob" => &["spec.jobTemplate.spec.scheduling"],
        "Job" => &["spec.scheduling"],
        "Lease" => &["spec.strategy|preferredHolder"],
        "Node" => &["spec.configSource", "spec.podPreemptionPolicy"],
        "ResourceClaim" => &[
            "spec.devices.requests.*.exactly.derivedAttributes",
            "spec.devices.requests.*.firstAvailable.*.derivedAttributes",
        ],
        "ResourceClaimTemplate" => &[
            "spec.spec.devices.requests.*.exactly.derivedAttributes",
            "spec.spec.devices.requests.*.firstAvailable.*.derivedAttributes",
        ],
        "ResourceSlice" => &[
            "spec.partitionTypeAttribute",
            "spec.skipNodeOperations",
            "spec.devices.*.consumesCounters.*.compatibilityGroups",
            "spec.devices.*.nodeAllocatableResources",
        ],
        _ => &[],
    }
}

/// Patterns within a Pod spec.
const OF_POD: [&str; 7] = [
    "evictionResponders",
    "schedulingGroup",
    "volumes.*.emptyDir.mode",
    "volumes.*.secret|configMap|downwardAPI|projected.defaultUser",
    "volumes.*.secret|configMap|downwardAPI.items.*.user",
    "volumes.*.projected.sources.*.secret|configMap|downwardAPI.items.*.user",
    "volumes.*.projected.sources.*.serviceAccountToken|clusterTrustBundle|podCertificate.user",
];

/// Patterns within a container.
const OF_CONTAINER: [&str; 5] = [
    "lifecycle.stopSignal",
    "lifecycle.postStart|preStop.httpGet.protocol",
    "livenessProbe|readinessProbe|startupProbe.httpGet.protocol",
    "livenessProbe|readinessProbe|startupProbe.grpc.mode",
    "volumeMounts.*.bindMountOptions",
];

/// Drops each such field, unless the stored object `old` uses it.
pub(super) fn drop_fields(resource: &Resource, object: &mut Value, old: Option<&Value>) {
    unused(of_kind(&resource.kind), Vec::from_iter(old)).for_each(|it| object.unset(it));
    let Some(path) = pod_spec_path(resource) else {
        return;
    };
    let old_spec = old.map(|old| old.at(path));
    object.each(path, |spec| {
        unused(&OF_POD, Vec::from_iter(old_spec)).for_each(|it| spec.unset(it));
        let old_containers = old_spec.map_or_else(Vec::new, |old| old.all(CONTAINERS));
        let patterns = Vec::from_iter(unused(&OF_CONTAINER, old_containers));
        spec.each(CONTAINERS, |container| {
            let had_signal = container.has("lifecycle.stopSignal");
            patterns.iter().for_each(|it| container.unset(it));
            if had_signal && container.lacks("lifecycle") {
                container.unset("lifecycle");
            }
        });
    });
}

/// The `patterns` that match nothing in any of `old`.
fn unused<'a>(patterns: &'a [&'a str], old: Vec<&Value>) -> impl Iterator<Item = &'a str> {
    let is_unused = move |pattern: &&str| old.iter().all(|old| old.all(pattern).is_empty());
    patterns.iter().copied().filter(is_unused)
}
