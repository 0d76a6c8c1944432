//! What this folder's unit tests share.

use serde_json::Value;

use super::edit::Edit;
use crate::model::catalogue::{BUILT_IN, Resource};

/// A built-in kind, at its newest stable version.
pub(super) fn resource(kind: &str) -> &'static Resource {
    let is_it = |it: &&Resource| &*it.kind == kind && it.subresource.is_none();
    let stable = BUILT_IN
        .iter()
        .filter(is_it)
        .filter(|it| it.version.len() == 2);
    stable.max_by_key(|it| &*it.version).unwrap()
}

pub(super) fn yaml(text: &str) -> Value {
    crate::yaml::parse_all(text).unwrap().remove(0)
}

/// Asserts what each pattern in the YAML map `expected` matches. `~` stands for nothing, and
/// several matches are a list.
#[track_caller]
pub(super) fn assert_fields(object: &Value, expected: &str) {
    for (pattern, value) in yaml(expected).entries("") {
        let found = match object.all(pattern).as_slice() {
            [] => Value::Null,
            [one] => (*one).clone(),
            several => several.iter().copied().cloned().collect(),
        };
        assert_eq!(found, *value, "{pattern} in {object}");
    }
}
