//! Making use of `api-fixtures`, which set every field but to values such as `"nameValue"`.

use serde_json::{Value, json};

use super::real::Real;
use super::releases::switched_on_after;
use crate::support::items;

/// Fields of a Pod that admission plugins look up or own, so that no webhook would be called.
const REFUSED_BY_PLUGINS: [&str; 7] = [
    "serviceAccountName",
    "serviceAccount",
    "priorityClassName",
    "priority",
    "preemptionPolicy",
    "runtimeClassName",
    "overhead",
];

/// `fixture` as mutators can be sent it: without the fields that are newer than the API server.
pub fn decodable(real: &Real, mut fixture: Value) -> Value {
    fixture["metadata"] = json!({});
    for path in switched_on_after(real.minor) {
        restore(&mut fixture, &Value::Null, &steps(&path));
    }
    if fixture["kind"] == "Pod" {
        let spec = fixture["spec"].as_object_mut().unwrap();
        spec.retain(|name, _| !REFUSED_BY_PLUGINS.contains(&name.as_str()));
    }
    loop {
        let reply = real.dry_run(&fixture);
        let message = reply.body["message"].as_str().unwrap_or_default();
        let paths: Vec<_> = (message.split("unknown field \"").skip(1))
            .filter_map(|rest| rest.split('"').next())
            .collect();
        if paths.is_empty() {
            return fixture;
        }
        for path in paths {
            assert!(restore(&mut fixture, &Value::Null, &steps(path)), "{path}");
        }
    }
}

/// `fixture`, with each part that the API server calls invalid put back to what `valid` has there.
pub fn mended(real: &Real, mut fixture: Value, valid: &Value) -> Option<Value> {
    fixture["metadata"] = valid["metadata"].clone();
    loop {
        let reply = real.dry_run(&fixture);
        if reply.status < 300 {
            return Some(fixture);
        }
        let mut paths: Vec<_> = (items(&reply.body["details"]["causes"]).iter())
            .map(|cause| steps(cause["field"].as_str().unwrap_or_default()))
            .collect();
        // The deepest first: the complaints about what holds them may then go away.
        let depth = paths.iter().map(Vec::len).max()?;
        paths.retain(|path| path.len() == depth);
        paths.dedup();
        let before = fixture.clone();
        for kept in (1..=depth).rev() {
            for path in &paths {
                restore(&mut fixture, valid, &path[..kept]);
            }
            if fixture != before {
                break;
            }
        }
        if fixture == before {
            return None;
        }
    }
}

fn steps(path: &str) -> Vec<&str> {
    let steps = path.split(['.', '[', ']']);
    steps.filter(|step| !step.is_empty()).collect()
}

/// Gives `value` what `valid` has at `path`, which may be nothing. Says whether the path led anywhere.
fn restore(value: &mut Value, valid: &Value, path: &[&str]) -> bool {
    let (step, rest) = path.split_first().unwrap();
    let pointer = format!("/{step}");
    let wanted = valid.pointer(&pointer);
    if !rest.is_empty() {
        let inner = value.pointer_mut(&pointer);
        return inner.is_some_and(|inner| restore(inner, wanted.unwrap_or(&Value::Null), rest));
    }
    match (value, wanted, step.parse::<usize>()) {
        (Value::Object(fields), Some(wanted), _) => {
            _ = fields.insert((*step).into(), wanted.clone())
        }
        (Value::Object(fields), None, _) => return fields.shift_remove(*step).is_some(),
        (Value::Array(items), wanted, Ok(index)) if index < items.len() => match wanted {
            Some(wanted) => items[index] = wanted.clone(),
            None => _ = items.remove(index),
        },
        _ => return false,
    }
    true
}
