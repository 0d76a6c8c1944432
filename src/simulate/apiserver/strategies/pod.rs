//! What a new Pod gets between mutation and validation.

use serde_json::{Value, json};

use super::super::defaults::quantity;
use super::super::draw::NOW;
use super::super::edit::{CONTAINERS, Edit};
use crate::shared::resources::{Amounts, peak};

pub(super) fn create(pod: &mut Value) {
    pod.set("status.phase", "Pending");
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
    if has_own_resources(&spec) {
        pod_level_resources(&mut spec);
    }
    pod.set("status.qosClass", qos_class(&spec));
    pod.put("spec", spec);
}

fn is_huge_pages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

fn has_own_resources(spec: &Value) -> bool {
    !(spec.lacks("resources.limits") && spec.lacks("resources.requests"))
}

/// Completes the Pod's own requests and limits from each other, and from its containers'.
fn pod_level_resources(spec: &mut Value) {
    let (limits, requests) = (
        totals(spec, "resources.limits"),
        totals(spec, "resources.requests"),
    );
    let mut own = spec.make("resources").take();
    let is_compute = |name: &str| matches!(name, "cpu" | "memory");
    let fill = |own: &mut Value, list: &str, name: &str, amount: Value| {
        if own[list][name].is_null() && (is_compute(name) || is_huge_pages(name)) {
            own.make(list).put(name, amount);
        }
    };
    for (name, total) in &limits {
        if is_huge_pages(name) && own["requests"][name].is_null() {
            fill(&mut own, "limits", name, total.to_string().into());
        }
    }
    for (name, total) in requests.iter().filter(|(name, _)| is_compute(name)) {
        fill(&mut own, "requests", name, total.to_string().into());
    }
    for (name, limit) in own["limits"].clone().entries("") {
        fill(&mut own, "requests", name, limit.clone());
    }
    let containers = spec.all(CONTAINERS);
    for (name, total) in limits {
        if let Some(request) = quantity(&own["requests"][&name])
            && (containers.iter()).all(|it| !it.at("resources.limits")[&name].is_null())
        {
            let limit = request.max(total).to_string();
            fill(&mut own, "limits", &name, limit.into());
        }
    }
    spec.put("resources", own);
}

/// The most that the containers which run at one time ask for in their `list`.
fn totals(spec: &Value, list: &str) -> Amounts {
    let amounts = |container: &Value| -> Amounts {
        (container.entries(list))
            .filter_map(|(name, amount)| Some((name.clone(), quantity(amount)?)))
            .collect()
    };
    let init_containers = spec.list("initContainers").iter();
    peak(
        spec.list("containers").iter().map(amounts),
        init_containers.map(|it| (it["restartPolicy"] == "Always", amounts(it))),
    )
}

fn qos_class(spec: &Value) -> &'static str {
    let holders = if has_own_resources(spec) {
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
    spec.each(CONTAINERS, |container| {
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
    });
}
