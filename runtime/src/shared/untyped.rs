//! The structural schema of a `serde_json::Value`, for the CRD and for conversion alike.

use serde_json::{Value, json};

/// What says nothing about a field's type.
const ANNOTATIONS: [&str; 4] = ["default", "description", "nullable", "title"];

/// Lets each field in `schema` that has no type hold anything. Without this, the API server refuses
/// the CRD or, in a map, empties each value.
pub fn open_untyped(schema: &mut Value) {
    if *schema == true {
        *schema = json!({});
    }
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    if schema.keys().all(|key| ANNOTATIONS.contains(&&**key)) {
        schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
        schema.insert("nullable".into(), true.into());
    }
    for (keyword, inner) in schema {
        match (&**keyword, inner) {
            ("items" | "additionalProperties", inner) => open_untyped(inner),
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(open_untyped),
            _ => {}
        }
    }
}
