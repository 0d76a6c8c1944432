//! What the recorder's webhooks received, and how two such records differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::items;

/// Fields whose values a cluster draws or reads from its clock. That they are set still counts.
const DRAWN: [&str; 10] = [
    "uid",
    "creationTimestamp",
    "resourceVersion",
    "lastTransitionTime",
    "lastPhaseTransitionTime",
    "timeAdded",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "healthCheckNodePort",
];

/// Tells cases apart. A review may have no metadata, so there is one case of each such kind.
pub fn case_of(object: &Value) -> String {
    let case = object["metadata"]["annotations"]["case"].as_str();
    case.or(object["kind"].as_str()).unwrap().to_owned()
}

/// Empties the file, and gives the administrator's calls in it by case, with drawn values masked.
pub fn take(record: &Path) -> BTreeMap<String, Vec<Value>> {
    let text = fs::read_to_string(record).unwrap();
    fs::write(record, "").unwrap();
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    // The API server's own requests go on meanwhile, so the last line may be unfinished.
    for line in text.lines().filter(|it| it.contains(r#""user":"admin""#)) {
        let mut call: Value = serde_json::from_str(line).unwrap();
        if call["user"] != "admin" {
            continue;
        }
        let copied = copied_values(&call);
        mask(&mut call, "", &copied);
        calls
            .entry(case_of(&call["object"]))
            .or_default()
            .push(call);
    }
    calls
}

/// Drawn values that turn up again in other fields, such as a Job's uid in its labels.
fn copied_values(call: &Value) -> Vec<String> {
    let mut values = Vec::new();
    for object in [&call["object"], &call["oldObject"]] {
        let metadata = &object["metadata"];
        let volumes = items(&object["spec"]["volumes"]).iter();
        let names = (volumes.map(|volume| &volume["name"]))
            .chain([&metadata["name"]])
            .filter_map(Value::as_str)
            .filter(|name| name.starts_with("kube-api-access-") || name.starts_with("drawn-"));
        values.extend(names.chain(metadata["uid"].as_str()).map(str::to_owned));
    }
    values
}

fn mask(value: &mut Value, name: &str, copied: &[String]) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("managedFields");
            // These two come from the client: kubectl's own note, and the uid in its credentials.
            fields.shift_remove("kubectl.kubernetes.io/last-applied-configuration");
            if fields.contains_key("signerName") {
                fields.shift_remove("uid");
            }
            for (name, value) in fields {
                mask(value, name, copied);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, name, copied)),
        Value::String(text) if copied.contains(text) => *value = "[drawn]".into(),
        Value::String(text) if text == "None" || text.is_empty() => {}
        Value::Null => {}
        _ if DRAWN.contains(&name) => *value = "[drawn]".into(),
        _ => {}
    }
}

/// Adds a line to `found` for each place at which the two differ. `None` is an absent field.
pub fn compare(path: &str, real: Option<&Value>, tried: Option<&Value>, found: &mut Vec<String>) {
    match (real, tried) {
        _ if real == tried => {}
        (Some(Value::Object(real)), Some(Value::Object(tried))) => {
            for name in real.keys().chain(tried.keys()).collect::<BTreeSet<_>>() {
                compare(
                    &format!("{path}.{name}"),
                    real.get(name),
                    tried.get(name),
                    found,
                );
            }
        }
        (Some(Value::Array(real)), Some(Value::Array(tried))) => {
            for index in 0..real.len().max(tried.len()) {
                compare(
                    &format!("{path}[]"),
                    real.get(index),
                    tried.get(index),
                    found,
                );
            }
        }
        _ => {
            let show = |value: Option<&Value>| value.map_or("nothing".into(), Value::to_string);
            let (real, tried) = (show(real), show(tried));
            found.push(format!(
                "{path}: the cluster has {real:.150}, and try {tried:.150}"
            ));
        }
    }
}
