//! The `labelSelector` and `fieldSelector` of a list or a watch.

use serde_json::Value;

/// Whether `object` has the labels that `selector` asks for.
pub(super) fn labels_match(selector: &str, object: &Value) -> bool {
    matches(selector, |key| {
        object["metadata"]["labels"][key]
            .as_str()
            .map(str::to_owned)
    })
}

/// Whether `object` has the fields that `selector` asks for. A missing field is empty.
pub(super) fn fields_match(selector: &str, object: &Value) -> bool {
    matches(selector, |path| {
        Some(
            match path.split('.').fold(object, |value, key| &value[key]) {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            },
        )
    })
}

fn matches(selector: &str, lookup: impl Fn(&str) -> Option<String>) -> bool {
    let mut in_set = false;
    let separates = move |character| {
        in_set = character == '(' || in_set && character != ')';
        character == ',' && !in_set
    };
    selector
        .split(separates)
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .all(|term| holds(term, &lookup))
}

fn holds(term: &str, lookup: impl Fn(&str) -> Option<String>) -> bool {
    let is_among = |key: &str, values: &str| {
        lookup(key.trim()).is_some_and(|found| values.split(',').any(|value| value.trim() == found))
    };
    if let Some((head, values)) = term.trim_end_matches(')').split_once('(') {
        let (key, operator) = head.trim_end().rsplit_once(' ').unwrap_or_default();
        is_among(key, values) == (operator == "in")
    } else if let Some((key, value)) = term.split_once("!=") {
        !is_among(key, value)
    } else if let Some((key, value)) = term.split_once('=') {
        is_among(key, value.trim_start_matches('='))
    } else if let Some(key) = term.strip_prefix('!') {
        lookup(key.trim()).is_none()
    } else {
        lookup(term).is_some()
    }
}
