//! The defaults of built-in kinds, from Kubernetes' `pkg/apis/*/v*/defaults.go`.
//!
//! The API server also converts each object to its internal version and back before a webhook
//! sees it. What that changes (`conversion.go`) is here too.

mod core;
mod image;
mod pod;
#[cfg(test)]
mod tests;
mod workloads;

use serde_json::{Value, json};

use super::Quantity;
use super::edit::Edit;
use crate::model::catalogue::Resource;

pub(super) use workloads::{TEMPLATE_GENERATION, pod_spec_path};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Gives a decoded `object` its kind's defaults. A second call changes nothing.
pub fn apply_defaults(resource: &Resource, object: &mut Value) {
    let kind = resource.object_kind.as_str();
    if let Some(path) = pod_spec_path(resource) {
        workloads::apply(kind, path, object);
    }
    match (&*resource.group, kind) {
        ("", "TokenRequest") => object.make("spec").fill("expirationSeconds", 3600),
        ("", _) => core::apply(kind, object),
        ("admissionregistration.k8s.io", _) => admission(kind, object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        ("apiregistration.k8s.io", "APIService") => object.fill("spec.service.port", 443),
        ("autoscaling", "HorizontalPodAutoscaler") if &*resource.version == "v1" => {
            autoscaler_v1(object);
        }
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler_v2(object),
        ("certificates.k8s.io", "PodCertificateRequest") => {
            object.make("spec").fill("maxExpirationSeconds", 86_400);
        }
        ("discovery.k8s.io", "EndpointSlice") => {
            object.fill("ports.*.name", "");
            object.fill("ports.*.protocol", "TCP");
        }
        ("flowcontrol.apiserver.k8s.io", "FlowSchema") => {
            object.make("spec").fill_zero("matchingPrecedence", 1000);
        }
        ("flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration") => {
            object.fill("spec.exempt.nominalConcurrencyShares", 0);
            object.fill("spec.limited.nominalConcurrencyShares", 30);
            object.fill("spec.exempt|limited.lendablePercent", 0);
            object.each("spec.limited.limitResponse.queuing", |queuing| {
                queuing.fill_zero("handSize", 8);
                queuing.fill_zero("queues", 64);
                queuing.fill_zero("queueLengthLimit", 50);
            });
        }
        ("networking.k8s.io", "IngressClass") => object.fill("spec.parameters.scope", "Cluster"),
        ("networking.k8s.io", "NetworkPolicy") => {
            let spec = object.make("spec");
            spec.fill("ingress|egress.*.ports.*.protocol", "TCP");
            if spec.lacks("policyTypes") {
                spec.push("policyTypes", "Ingress");
                if !spec.lacks("egress") {
                    spec.push("policyTypes", "Egress");
                }
            }
        }
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => {
            object.make("roleRef").fill_zero("apiGroup", RBAC);
            object.each("subjects.*", |subject| {
                if matches!(subject.text("kind"), "User" | "Group") {
                    subject.fill_zero("apiGroup", RBAC);
                }
            });
        }
        ("resource.k8s.io", "DeviceTaintRule") => {
            object.fill("spec.taint.timeAdded", super::draw::NOW);
        }
        ("resource.k8s.io", "ResourceClaim") => device_claim(object),
        ("resource.k8s.io", "ResourceClaimTemplate") => object.each("spec", device_claim),
        ("resource.k8s.io", "ResourceSlice") => {
            object.fill("spec.devices.*.taints.*.timeAdded", super::draw::NOW);
        }
        ("scheduling.k8s.io", "PriorityClass") => {
            object.fill("preemptionPolicy", "PreemptLowerPriority");
        }
        ("storage.k8s.io", "CSIDriver") => {
            let spec = object.make("spec");
            spec.fill("attachRequired", true);
            spec.fill(
                "podInfoOnMount|storageCapacity|requiresRepublish|seLinuxMount",
                false,
            );
            spec.fill("preventPodSchedulingIfMissing", false);
            spec.fill("fsGroupPolicy", "ReadWriteOnceWithFSType");
            spec.fill("volumeLifecycleModes", ["Persistent"]);
        }
        ("storage.k8s.io", "StorageClass") => {
            object.fill("reclaimPolicy", "Delete");
            object.fill("volumeBindingMode", "Immediate");
        }
        ("storage.k8s.io", "VolumeAttachment") => {
            object.each("spec.source.inlineVolumeSpec", |spec| {
                pod::volume_source(spec);
                round_up(spec, "capacity");
            });
        }
        _ => {}
    }
}

fn admission(kind: &str, object: &mut Value) {
    let matching = |rules: &mut Value| {
        rules.fill("matchPolicy", "Equivalent");
        rules.fill("namespaceSelector|objectSelector", json!({}));
        rules.fill("rules|resourceRules|excludeResourceRules.*.scope", "*");
    };
    object.each("webhooks.*", matching);
    object.each("spec.matchConstraints|matchResources", matching);
    object.fill("webhooks.*.failurePolicy", "Fail");
    object.fill("webhooks.*.timeoutSeconds", 10);
    object.fill("webhooks.*.clientConfig.service.port", 443);
    match kind {
        "MutatingWebhookConfiguration" => object.fill("webhooks.*.reinvocationPolicy", "Never"),
        "ValidatingAdmissionPolicy" | "MutatingAdmissionPolicy" => {
            object.make("spec").fill("failurePolicy", "Fail");
        }
        _ => {}
    }
}

fn definition(crd: &mut Value) {
    let kind = crd.text("spec.names.kind").to_owned();
    if !kind.is_empty() {
        crd.fill("spec.names.singular", kind.to_lowercase());
        crd.fill("spec.names.listKind", kind + "List");
    }
    crd.fill("spec.conversion", json!({"strategy": "None"}));
    crd.fill("spec.conversion.webhook.clientConfig.service.port", 443);
    if crd.lacks("status.storedVersions") {
        record_stored_version(crd);
    }
}

/// Adds a CRD's storage version to its status.
pub(super) fn record_stored_version(crd: &mut Value) {
    let mut versions = crd.list("spec.versions").iter();
    if let Some(stored) = versions.find(|version| version["storage"] == true) {
        let name = stored.text("name").to_owned();
        crd.include("status.storedVersions", &name);
    }
}

/// The annotations in which `autoscaling/v1` keeps the spec fields of `v2`.
const AUTOSCALER_SPEC: [&str; 2] = [
    "autoscaling.alpha.kubernetes.io/metrics",
    "autoscaling.alpha.kubernetes.io/behavior",
];

/// The same for status fields.
pub(super) const AUTOSCALER_STATUS: [&str; 2] = [
    CURRENT_METRICS,
    "autoscaling.alpha.kubernetes.io/conditions",
];

const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";

fn autoscaler_v1(autoscaler: &mut Value) {
    for key in AUTOSCALER_SPEC.into_iter().chain(AUTOSCALER_STATUS) {
        let text = autoscaler.at("metadata.annotations")[key].text("");
        if serde_json::from_str::<Value>(text).map_or(true, |kept| kept.lacks("")) {
            drop_annotations(autoscaler, &[key]);
        }
    }
    if let Some(used) = autoscaler
        .at("status.currentCPUUtilizationPercentage")
        .as_i64()
    {
        // The way through the internal version, which has a list of metrics, leaves this behind.
        let cpu =
            json!({"name": "cpu", "currentAverageUtilization": used, "currentAverageValue": "0"});
        let metrics = json!([{"type": "Resource", "resource": cpu}]).to_string();
        let annotations = autoscaler.make("metadata.annotations");
        if annotations[CURRENT_METRICS].is_null() {
            annotations.put(CURRENT_METRICS, metrics);
        }
    }
    autoscaler.make("spec").fill("minReplicas", 1);
    if autoscaler.at("metadata.annotations")[AUTOSCALER_SPEC[0]].is_null() {
        autoscaler.fill("spec.targetCPUUtilizationPercentage", 80);
    }
}

fn autoscaler_v2(autoscaler: &mut Value) {
    drop_annotations(autoscaler, &AUTOSCALER_SPEC);
    drop_annotations(autoscaler, &AUTOSCALER_STATUS);
    let spec = autoscaler.make("spec");
    spec.fill("minReplicas", 1);
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}});
    spec.fill("metrics", json!([{"type": "Resource", "resource": cpu}]));
    spec.each("behavior", |behavior| {
        let policy = |unit, value| json!({"type": unit, "value": value, "periodSeconds": 15});
        behavior.fill("scaleUp|scaleDown", json!({}));
        behavior.fill("scaleUp|scaleDown.selectPolicy", "Max");
        behavior.fill("scaleUp.stabilizationWindowSeconds", 0);
        behavior.fill(
            "scaleUp.policies",
            [policy("Pods", 4), policy("Percent", 100)],
        );
        behavior.fill("scaleDown.policies", [policy("Percent", 100)]);
    });
}

fn device_claim(claim: &mut Value) {
    let request = |request: &mut Value| {
        request.fill("allocationMode", "ExactCount");
        if request["allocationMode"] == "ExactCount" {
            request.fill("count", 1);
        }
        request.fill("tolerations.*.operator", "Equal");
    };
    claim.each("spec.devices.requests.*.exactly", request);
    claim.each("spec.devices.requests.*.firstAvailable.*", request);
    claim.fill(
        "status.allocation.devices.results.*.tolerations.*.operator",
        "Equal",
    );
}

pub(super) fn drop_annotations(object: &mut Value, keys: &[&str]) {
    object.each("metadata.annotations", |annotations| {
        keys.iter()
            .for_each(|key| annotations.put(key, Value::Null));
    });
}

pub(super) fn quantity(value: &Value) -> Option<Quantity> {
    value.as_str()?.parse().ok()
}

/// Rounds the resource lists at `pattern` up to thousandths.
fn round_up(object: &mut Value, pattern: &str) {
    object.each(pattern, |list| {
        for amount in list
            .as_object_mut()
            .into_iter()
            .flat_map(|list| list.values_mut())
        {
            // Only these spellings can be finer.
            if amount.text("").contains(['n', 'u', '-', '.'])
                && let Some(exact) = quantity(amount)
            {
                *amount = exact.round_up_to_milli().to_string().into();
            }
        }
    });
}

/// Copies the entries of the map `from` that the map `to` does not have.
fn inherit(parent: &mut Value, to: &str, from: &str) {
    let missing = parent
        .entries(from)
        .filter(|(key, _)| parent[to][key].is_null());
    let missing: Vec<_> = missing
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    for (key, value) in missing {
        parent.make(to).put(&key, value);
    }
}
