//! Defaults of the core group, apart from Pod specs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::super::edit::Edit;
use super::super::strategies::{is_external, label_namespace};
use super::{inherit, pod, round_up};

pub(super) fn apply(kind: &str, object: &mut Value) {
    match kind {
        "Endpoints" => object.fill("subsets.*.ports.*.protocol", "TCP"),
        "LimitRange" => object.each("spec.limits.*", |limit| {
            if limit["type"] == "Container" {
                inherit(limit, "default", "max");
                inherit(limit, "defaultRequest", "default");
                inherit(limit, "defaultRequest", "min");
            }
            round_up(limit, "max|min|default|defaultRequest|maxLimitRequestRatio");
        }),
        "Namespace" => {
            label_namespace(object);
            object.make("status").fill("phase", "Active");
        }
        "Node" => {
            object.fill("status.allocatable", object.at("status.capacity").clone());
            round_up(object, "status.capacity|allocatable");
            object.each("spec", |spec| mirror_first(spec, "podCIDR", "podCIDRs", ""));
        }
        "PersistentVolume" => {
            object.make("status").fill("phase", "Pending");
            let spec = object.make("spec");
            spec.fill("persistentVolumeReclaimPolicy", "Retain");
            spec.fill("volumeMode", "Filesystem");
            pod::volume_source(spec);
            round_up(spec, "capacity");
        }
        "PersistentVolumeClaim" => claim(object),
        "Pod" => {
            pod::pod_only(object.make("spec"));
            object.each("status", |status| {
                mirror_first(status, "podIP", "podIPs", "ip")
            });
            let statuses =
                "status.containerStatuses|initContainerStatuses|ephemeralContainerStatuses.*";
            for pattern in ["status", statuses] {
                object.each(pattern, |status| {
                    round_up(status, "allocatedResources");
                    round_up(status, "resources.limits|requests");
                });
            }
        }
        "ResourceQuota" => round_up(object, "spec|status.hard|used"),
        "Secret" => {
            object.fill("type", "Opaque");
            let plain = object
                .get_mut("stringData")
                .map(Value::take)
                .unwrap_or_default();
            object.unset("stringData");
            for (key, text) in plain.entries("") {
                object
                    .make("data")
                    .put(key, BASE64_STANDARD.encode(text.text("")));
            }
        }
        "Service" => service(object),
        _ => {}
    }
}

pub(super) fn claim(claim: &mut Value) {
    claim.make("status").fill("phase", "Pending");
    round_up(claim, "status.capacity|allocatedResources");
    claim_spec(claim.make("spec"));
}

pub(super) fn claim_spec(spec: &mut Value) {
    spec.fill("volumeMode", "Filesystem");
    round_up(spec, "resources.limits|requests");
}

fn service(service: &mut Value) {
    let spec = service.make("spec");
    spec.fill("type", "ClusterIP");
    spec.fill("sessionAffinity", "None");
    match spec.text("sessionAffinity") {
        "None" => spec.unset("sessionAffinityConfig"),
        "ClientIP" => spec
            .make("sessionAffinityConfig.clientIP")
            .fill("timeoutSeconds", 10_800),
        _ => {}
    }
    spec.each("ports.*", |port| {
        port.fill("protocol", "TCP");
        port.fill_zero("targetPort", port["port"].clone());
    });
    if is_external(spec) {
        spec.fill("externalTrafficPolicy", "Cluster");
    }
    if matches!(spec.text("type"), "ClusterIP" | "NodePort" | "LoadBalancer") {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        spec.fill("allocateLoadBalancerNodePorts", true);
        service.each("status.loadBalancer.ingress.*", |ingress| {
            if ingress.has("ip") {
                ingress.fill("ipMode", "VIP");
            }
        });
    }
}

/// Keeps the field `single` equal to `path` of the first item of `list`. The field wins.
fn mirror_first(parent: &mut Value, single: &str, list: &str, path: &str) {
    let first = parent[list][0].at(path);
    if !parent.has(single) {
        parent.put(single, first.clone());
    } else if parent[single] != *first {
        let mut item = json!({});
        item.set(path, parent[single].clone());
        parent.put(list, [item]);
    }
}
