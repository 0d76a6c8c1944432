//! Recognises the update that lets a terminating object go.

use std::collections::HashSet;

use serde_json::Value;

use crate::json::{DecodeError, Text};

/// Metadata that the API server itself changes during any update.
const BOOKKEEPING: [&str; 3] = ["managedFields", "resourceVersion", "generation"];

pub(super) fn only_removed(old: Text<'_>, new: Text<'_>) -> Result<bool, DecodeError> {
    if old.get(&["metadata", "deletionTimestamp"])?.is_none() {
        return Ok(false);
    }
    let (mut old, mut new) = (old.decode::<Value>()?, new.decode::<Value>()?);
    let (had, has) = (
        take_finalizers(&mut old.value),
        take_finalizers(&mut new.value),
    );
    Ok(has.len() < had.len() && has.is_subset(&had) && old.value == new.value)
}

/// Takes the finalizers out of `object`, and the bookkeeping with them.
fn take_finalizers(object: &mut Value) -> HashSet<Value> {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else {
        return HashSet::new();
    };
    metadata.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
    match metadata.remove("finalizers") {
        Some(Value::Array(finalizers)) => finalizers.into_iter().collect(),
        _ => HashSet::new(),
    }
}
