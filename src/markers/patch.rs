//! A marker's `patch=`: a strategic merge patch on one webhook.
//!
//! The only list that such a patch merges is `matchConditions`, which starts empty, so every list
//! is in effect replaced.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use crate::model::suggest::nearest;
use crate::model::webhook::Webhook;

pub fn apply(webhook: &Webhook, patch: &str) -> Result<Webhook> {
    let patch: Map<_, _> = serde_json::from_str(patch).map_err(|error| {
        anyhow!(
            "the patch is not a JSON object: {error}; write it in backticks, as in \
             patch=`{{\"timeoutSeconds\":5}}`"
        )
    })?;
    let mut patched = serde_json::to_value(webhook)?;
    merge(&mut patched, patch)?;
    serde_json::from_value(patched).map_err(|error| {
        // serde says: unknown field `x`, expected one of `a`, `b`
        let message = error.to_string();
        let mut names = message.split('`').skip(1).step_by(2);
        match names
            .next()
            .filter(|_| message.starts_with("unknown"))
            .and_then(|wrong| Some((wrong, nearest(wrong, names)?)))
        {
            Some((wrong, near)) => {
                anyhow!("the patch has an unknown `{wrong}`; did you mean `{near}`?")
            }
            None => anyhow!(
                "the patch does not fit a webhook: {message}; see `kubectl explain \
                 validatingwebhookconfiguration.webhooks`"
            ),
        }
    })
}

fn merge(target: &mut Value, mut patch: Map<String, Value>) -> Result<()> {
    let mut fields = match target.take() {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    match patch.shift_remove("$patch") {
        None => {}
        Some(directive) if directive == "replace" => fields.clear(),
        Some(directive) if directive == "delete" => (fields, patch) = (Map::new(), Map::new()),
        Some(directive) => bail!(
            "the patch has an unknown `$patch` directive {directive}; use \"replace\" or \
             \"delete\""
        ),
    }
    if let Some(Value::Array(kept)) = patch.shift_remove("$retainKeys") {
        fields.retain(|key, _| kept.iter().any(|name| name == key));
    }
    for (key, value) in patch {
        match (key.strip_prefix("$deleteFromPrimitiveList/"), value) {
            (Some(list), Value::Array(unwanted)) => {
                if let Some(Value::Array(items)) = fields.get_mut(list) {
                    items.retain(|item| !unwanted.contains(item));
                }
            }
            _ if key.starts_with('$') => bail!(
                "the patch has the unsupported directive `{key}`; write the whole list, in the \
                 order you want"
            ),
            (_, Value::Null) => drop(fields.shift_remove(&key)),
            (_, Value::Object(inner)) => merge(fields.entry(key).or_insert(Value::Null), inner)?,
            (_, value) => drop(fields.insert(key, value)),
        }
    }
    *target = Value::Object(fields);
    Ok(())
}
