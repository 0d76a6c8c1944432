//! Says where an object that has been on a round trip differs from the original.

use serde_json::Value;

use crate::conversion::path::PathSegment;

/// A sentence about the first field that differs, apart from the `ignored` ones.
pub(super) fn first(before: &Value, after: &Value, ignored: &[&[PathSegment]]) -> Option<String> {
    let sentence = below(before, after, ignored)?;
    Some(sentence.trim_start_matches('.').to_owned())
}

fn below(before: &Value, after: &Value, ignored: &[&[PathSegment]]) -> Option<String> {
    if ignored.iter().any(|rest| rest.is_empty()) {
        return None;
    }
    let ignored_under = |steps: &[PathSegment]| -> Vec<_> {
        let matching = ignored.iter().filter(|rest| steps.contains(&rest[0]));
        matching.map(|rest| &rest[1..]).collect()
    };
    match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let mut keys = [before, after]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten();
            keys.find_map(|(key, _)| {
                let ignored =
                    ignored_under(&[PathSegment::Field(key.clone()), PathSegment::Values]);
                Some(format!(
                    ".{key}{}",
                    below(&before[key], &after[key], &ignored)?
                ))
            })
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let ignored = ignored_under(&[PathSegment::Items]);
            (old.iter().zip(new).enumerate()).find_map(|(index, (old, new))| {
                Some(format!("[{index}]{}", below(old, new, &ignored)?))
            })
        }
        _ if before == after || is_same_number(before, after) => None,
        (_, Value::Null) => Some(format!(" is lost (it was {before})")),
        (Value::Null, _) => Some(format!(" is invented (as {after})")),
        _ => Some(format!(" changes from {before} to {after}")),
    }
}

/// `1` and `1.0` are one number to Kubernetes.
fn is_same_number(before: &Value, after: &Value) -> bool {
    (before.is_f64() || after.is_f64()) && before.as_f64() == after.as_f64()
}
