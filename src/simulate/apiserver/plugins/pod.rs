//! The plugins that change Pods.

use serde_json::{Value, json};

use super::super::Draw;
use super::super::defaults::quantity;
use super::super::edit::Edit;
use super::{Lookup, Stop, tolerations};

const TOKEN_VOLUME: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(super) fn create(pod: &mut Value, cluster: &dyn Lookup, draw: Draw) -> Result<(), Stop> {
    let namespace = pod.text("metadata.namespace").to_owned();
    for range in cluster.list("v1", "limitranges", Some(&namespace))? {
        limit_range(pod, &range);
    }
    let is_mirror = !pod.at("metadata.annotations")["kubernetes.io/config.mirror"].is_null();
    let spec = pod.make("spec");
    if !is_mirror {
        service_account(spec, &namespace, cluster, draw)?;
    }
    priority(spec, cluster)?;
    tolerations::add_defaults(spec);
    runtime_class(spec, cluster)
}

pub(super) fn update(pod: &mut Value, old: &Value) {
    for field in ["spec.priority", "spec.preemptionPolicy"] {
        pod.fill(field, old.at(field).clone());
    }
    tolerations::add_defaults(pod.make("spec"));
}

fn limit_range(pod: &mut Value, range: &Value) {
    let mut defaults = json!({});
    for limit in range
        .list("spec.limits")
        .iter()
        .filter(|limit| limit["type"] == "Container")
    {
        for (list, source) in [("request", "defaultRequest"), ("limit", "default")] {
            for (name, amount) in limit.entries(source) {
                defaults.make(list).put(name, amount.clone());
            }
        }
    }
    let mut notes = Vec::new();
    for (pattern, role) in [
        ("spec.containers.*", "container"),
        ("spec.initContainers.*", "init container"),
    ] {
        pod.each(pattern, |container| {
            for (list, path) in [
                ("request", "resources.requests"),
                ("limit", "resources.limits"),
            ] {
                let mut added = Vec::new();
                for (name, amount) in defaults.entries(list) {
                    if container.at(path)[name].is_null() {
                        container.make(path).put(name, amount.clone());
                        added.push(name.as_str());
                    }
                }
                if !added.is_empty() {
                    added.sort_unstable();
                    let (added, name) = (added.join(", "), container.text("name"));
                    notes.push(format!("{added} {list} for {role} {name}"));
                }
            }
        });
    }
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.make("metadata.annotations")
            .put("kubernetes.io/limit-ranger", note);
    }
}

/// The object that was `found`, or else the one that a fresh cluster has.
fn found_or(
    found: Result<Option<Value>, Stop>,
    fresh: Option<Value>,
    kind: &str,
    name: &str,
) -> Result<Value, Stop> {
    match (found, fresh) {
        (Ok(Some(object)), _) | (Ok(None) | Err(Stop::Unknown(_)), Some(object)) => Ok(object),
        (Ok(None), None) => Err(Stop::Refused(format!(
            "the Pod's {kind} {name:?} does not exist; create it before the Pod"
        ))),
        (Err(stop), _) => Err(stop),
    }
}

fn service_account(
    spec: &mut Value,
    namespace: &str,
    cluster: &dyn Lookup,
    draw: Draw,
) -> Result<(), Stop> {
    spec.fill("serviceAccountName|serviceAccount", "default");
    let name = spec.text("serviceAccountName");
    let found = cluster.get("v1", "serviceaccounts", Some(namespace), name);
    let fresh = (name == "default").then(|| json!({}));
    let account = found_or(found, fresh, "ServiceAccount", name)?;
    let automount = |source: &Value| source["automountServiceAccountToken"].as_bool();
    if automount(spec).or(automount(&account)).unwrap_or(true) {
        mount_token(spec, draw);
    }
    spec.fill("imagePullSecrets", account["imagePullSecrets"].clone());
    Ok(())
}

fn mount_token(spec: &mut Value, draw: Draw) {
    let mut names = spec
        .list("volumes")
        .iter()
        .map(|volume| volume.text("name"));
    let existing = names.find(|name| name.starts_with(TOKEN_VOLUME));
    let has_volume = existing.is_some();
    let name = existing.map_or_else(|| draw.name(TOKEN_VOLUME), str::to_owned);
    let mut is_mounted = false;
    spec.each("initContainers|containers.*", |container| {
        if !container
            .list("volumeMounts")
            .iter()
            .any(|mount| mount["mountPath"] == TOKEN_PATH)
        {
            let mount = json!({"name": name, "readOnly": true, "mountPath": TOKEN_PATH});
            container.push("volumeMounts", mount);
            is_mounted = true;
        }
    });
    if is_mounted && !has_volume {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ]);
        let projected = json!({"sources": sources, "defaultMode": 0o644});
        spec.push("volumes", json!({"name": name, "projected": projected}));
    }
}

fn priority(spec: &mut Value, cluster: &dyn Lookup) -> Result<(), Stop> {
    const API_VERSION: &str = "scheduling.k8s.io/v1";
    let class_of = |value: i32| json!({"value": value, "preemptionPolicy": "PreemptLowerPriority"});
    let class = match spec.text("priorityClassName") {
        "" => {
            let classes = cluster
                .list(API_VERSION, "priorityclasses", None)?
                .into_iter();
            let defaults = classes.filter(|class| class["globalDefault"] == true);
            let lowest = defaults.min_by_key(|class| class["value"].as_i64());
            lowest.unwrap_or_else(|| class_of(0))
        }
        name => {
            let fresh = match name {
                "system-cluster-critical" => Some(class_of(2_000_000_000)),
                "system-node-critical" => Some(class_of(2_000_001_000)),
                _ => None,
            };
            let found = cluster.get(API_VERSION, "priorityclasses", None, name);
            found_or(found, fresh, "PriorityClass", name)?
        }
    };
    spec.fill("priorityClassName", class.at("metadata.name").clone());
    for (field, source) in [
        ("priority", "value"),
        ("preemptionPolicy", "preemptionPolicy"),
    ] {
        let (own, given) = (&spec[field], &class[source]);
        if !own.is_null() && own != given {
            return Err(Stop::Refused(format!(
                "spec.{field} is {own}, but the Pod's PriorityClass gives {given}; remove the field"
            )));
        }
        spec.put(field, given.clone());
    }
    Ok(())
}

fn runtime_class(spec: &mut Value, cluster: &dyn Lookup) -> Result<(), Stop> {
    let Some(name) = spec["runtimeClassName"].as_str() else {
        return Ok(());
    };
    let found = cluster.get("node.k8s.io/v1", "runtimeclasses", None, name);
    let class = found_or(found, None, "RuntimeClass", name)?;
    let conflict = |field: &str| {
        Err(Stop::Refused(format!(
            "spec.{field} differs from that of the Pod's RuntimeClass; remove the field"
        )))
    };
    if class.has("overhead") {
        let (own, fixed) = (&spec["overhead"], class.at("overhead.podFixed"));
        let mut names = own
            .entries("")
            .chain(fixed.entries(""))
            .map(|(name, _)| name);
        if !own.lacks("") && names.any(|name| quantity(&own[name]) != quantity(&fixed[name])) {
            return conflict("overhead");
        }
        drop(names);
        spec.put("overhead", fixed.clone());
    }
    if class.has("scheduling") {
        for (key, value) in class.entries("scheduling.nodeSelector") {
            if spec["nodeSelector"]
                .get(key)
                .is_some_and(|own| own != value)
            {
                return conflict(&format!("nodeSelector[{key:?}]"));
            }
            spec.make("nodeSelector").put(key, value.clone());
        }
        let added = class.list("scheduling.tolerations");
        spec.put(
            "tolerations",
            tolerations::merge(spec.list("tolerations"), added),
        );
    }
    Ok(())
}
