//! What a new Pod gets between mutation and validation.

use serde_json::{Value, json};

use super::super::defaults::quantity;
use super::super::draw::NOW;
use super::super::edit::Edit;

pub(super) fn create(pod: &mut Value, own_qos_class: Value) {
    pod.set("status.phase", "Pending");
    pod.set("status.qosClass", own_qos_class);
    pod.fill("status.qosClass", qos_class(&pod["spec"]));
    if !pod.lacks("spec.schedulingGates") {
        let gated = json!({
            "type": "PodScheduled", "status": "False", "lastTransitionTime": NOW,
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        });
        pod.push("status.conditions", gated);
    }
    let mut spec = pod.make("spec").take();
    merge_label_keys(&mut spec, pod.at("metadata.labels"));
    if spec.at("os.name") != "windows" {
        app_armor(&mut spec, pod.at("metadata.annotations"));
    }
    pod.put("spec", spec);
}

fn qos_class(spec: &Value) -> &'static str {
    let holders = if spec.has("resources") {
        vec![spec]
    } else {
        spec.all("containers|initContainers.*")
    };
    let (mut is_any_set, mut is_guaranteed) = (false, true);
    for holder in holders {
        for name in ["cpu", "memory"] {
            let [request, limit] = ["resources.requests", "resources.limits"].map(|list| {
                Some(&holder.at(list)[name])
                    .filter(|amount| *amount != "0")
                    .and_then(quantity)
            });
            is_any_set |= request.is_some() || limit.is_some();
            is_guaranteed &= limit.is_some() && request == limit;
        }
    }
    match (is_any_set, is_guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

/// Adds the Pod's values of `matchLabelKeys` and `mismatchLabelKeys` to the selector beside them.
fn merge_label_keys(spec: &mut Value, labels: &Value) {
    let merge = |term: &mut Value| {
        for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in term.list(keys).to_vec() {
                if let Some(value) = labels.get(key.text(""))
                    && term.has("labelSelector")
                {
                    let expression = json!({"key": key, "operator": operator, "values": [value]});
                    term.push("labelSelector.matchExpressions", expression);
                }
            }
        }
    };
    spec.each("topologySpreadConstraints.*", merge);
    spec.each("affinity.podAffinity|podAntiAffinity", |affinity| {
        affinity.each("requiredDuringSchedulingIgnoredDuringExecution.*", merge);
        affinity.each(
            "preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm",
            merge,
        );
    });
}

/// Copies the old AppArmor annotations to the containers' fields.
fn app_armor(spec: &mut Value, annotations: &Value) {
    const FIELD: &str = "securityContext.appArmorProfile";
    let of_pod = spec.at(FIELD).clone();
    spec.each(
        "containers|initContainers|ephemeralContainers.*",
        |container| {
            let name = container.text("name");
            let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
            let profile = match annotations[key].text("") {
                "runtime/default" => json!({"type": "RuntimeDefault"}),
                "unconfined" => json!({"type": "Unconfined"}),
                other => match other.strip_prefix("localhost/") {
                    Some(name) if !name.is_empty() && name.trim() == name => {
                        json!({"type": "Localhost", "localhostProfile": name})
                    }
                    _ => return,
                },
            };
            if !container.has(FIELD) && profile != of_pod {
                container.set(FIELD, profile);
            }
        },
    );
}
