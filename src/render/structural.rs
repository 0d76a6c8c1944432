//! The schemas that kube-derive writes, made into those that an API server accepts.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use crate::model::crd::name_of;
use crate::shared::untyped::open_untyped;

/// What makes a field take any JSON, with its Rust type unchanged.
pub const AS_ANY_JSON: &str = r#"#[schemars(with = "serde_json::Value")]"#;
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// Gives each `serde_json::Value` in `crd` its structural form. The error names every field that has
/// no such form.
pub fn repair(crd: &mut Value) -> Result<()> {
    let name = name_of(crd).to_owned();
    let mut faults = Vec::new();
    for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
        let label = version["name"].as_str().unwrap_or_default().to_owned();
        if let Some(schema) = version.pointer_mut("/schema/openAPIV3Schema") {
            open_untyped(schema);
            visit(schema, &format!("{label}: "), &mut faults);
        }
    }
    ensure!(
        faults.is_empty(),
        "no API server would accept the CRD {name}; change these fields as said, or put \
         `{AS_ANY_JSON}` on them, so that the API server keeps any value there:\n  {}",
        faults.join("\n  ")
    );
    Ok(())
}

fn visit(schema: &Value, path: &str, faults: &mut Vec<String>) {
    let Some(schema) = schema.as_object() else {
        return;
    };
    if let Some(fault) = fault(schema) {
        return faults.push(format!("{path} {fault}"));
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if let Some(inner) = schema.get(keyword) {
            visit(inner, &format!("{path}{step}"), faults);
        }
    }
    if let Some(Value::Object(properties)) = schema.get("properties") {
        for (name, inner) in properties {
            visit(inner, &format!("{path}.{name}"), faults);
        }
    }
}

/// What the Rust type behind `schema` is, and what to write instead, if Kubernetes cannot hold it.
fn fault(schema: &Map<String, Value>) -> Option<&'static str> {
    let has = |keyword: &str| schema.contains_key(keyword);
    let mut branches = branches(schema);
    Some(
        if has("$ref") || branches.clone().any(|it| it.contains_key("$ref")) {
            "has a type that contains itself; use a list of items that refer to each other by name"
        } else if schema.get("items").is_some_and(Value::is_array) {
            "is a tuple; use a struct with named fields"
        } else if has("patternProperties") {
            "is a map whose keys are not strings; use `String` keys"
        } else if has("properties") && has("additionalProperties") {
            "flattens a map into a struct; give the map a field of its own"
        } else if has(INT_OR_STRING) {
            return None;
        } else if !(has("type") || has(PRESERVE)) || branches.any(says_too_much) {
            "has no single JSON type; use a struct, an enum whose variants all have data or all have \
         none, or `IntOrString`"
        } else {
            return None;
        },
    )
}

fn branches(schema: &Map<String, Value>) -> impl Iterator<Item = &Map<String, Value>> + Clone {
    (["allOf", "anyOf", "oneOf"].into_iter())
        .filter_map(|keyword| schema.get(keyword)?.as_array())
        .flatten()
        .filter_map(Value::as_object)
}

/// A branch may only restrict values, and not describe them.
fn says_too_much(branch: &Map<String, Value>) -> bool {
    let describing = [
        "additionalProperties",
        "default",
        "description",
        "nullable",
        "type",
    ];
    describing.iter().any(|key| branch.contains_key(*key)) || branches(branch).any(says_too_much)
}
