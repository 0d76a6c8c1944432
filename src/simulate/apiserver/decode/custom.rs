//! What a CRD's schema does to a custom resource: pruning, nulls and defaults.

use serde_json::Value;

use super::fault::{Fault, FaultKind, Needed, Place};
use super::wire_types::TABLE;
use super::{built_in, shorten_numbers};
use crate::model::crd::{JsonType, Schema, Version};

/// Every resource has these, whatever its schema says.
const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn decode(version: &Version, object: &mut Value, faults: &mut Vec<Fault>) {
    let Some(schema) = &version.structure else {
        return metadata(object, &Place::Root, faults);
    };
    prune(schema, object, false, &Place::Root, faults);
    apply_defaults(schema, object);
    shorten_numbers(object);
    if version.has_status {
        // The manifest's status is put aside before types are checked.
        let is_status = |path: &str| path.split(['.', '[']).next() == Some("status");
        faults.retain(|fault| fault.kind == FaultKind::UnknownField || !is_status(&fault.path));
    }
}

/// Decodes the metadata of `resource` as that of a built-in kind.
pub fn metadata(resource: &mut Value, place: &Place, faults: &mut Vec<Fault>) {
    if let Some(metadata) = resource.get_mut("metadata") {
        let place = Place::Field(place, "metadata");
        built_in::structure(TABLE.object_meta(), metadata, &place, faults);
    }
}

fn needed(schema: &Schema) -> Option<Needed> {
    if schema.is_int_or_string {
        return Some(Needed::IntegerOrString);
    }
    Some(match schema.json_type? {
        JsonType::String => Needed::String,
        JsonType::Boolean => Needed::Boolean,
        JsonType::Integer => Needed::Integer,
        JsonType::Number => Needed::Number,
        JsonType::Array => Needed::List,
        JsonType::Object => Needed::Map,
        JsonType::Other => return None,
    })
}

/// Removes unknown fields and checks types. A list that keeps unknown fields hands that down to
/// its items, as `keeps_unknown`.
fn prune(
    schema: &Schema,
    value: &mut Value,
    keeps_unknown: bool,
    place: &Place,
    faults: &mut Vec<Fault>,
) {
    if value.is_null() && (schema.is_nullable || schema.default.is_some()) {
        return;
    }
    if value.is_number() {
        shorten_numbers(value);
    }
    if let Some(Err(message)) = needed(schema).map(|needed| needed.check(value)) {
        return faults.push(place.wrong_type(message));
    }
    let keeps_unknown = keeps_unknown || schema.keeps_unknown_fields;
    let is_resource = schema.is_resource || matches!(place, Place::Root);
    if is_resource {
        metadata(value, place, faults);
    }
    match value {
        Value::Array(items) => {
            let nothing = Schema::default();
            let item_schema = schema.items.as_deref().unwrap_or(&nothing);
            for (index, item) in items.iter_mut().enumerate() {
                let place = Place::Item(place, index);
                prune(item_schema, item, keeps_unknown, &place, faults);
            }
        }
        Value::Object(fields) => fields.retain(|name, value| {
            let place = Place::Field(place, name);
            if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) {
                if name != "metadata"
                    && let Err(message) = Needed::String.check(value)
                {
                    faults.push(place.wrong_type(message));
                }
                return true;
            }
            match schema.field(name) {
                Some(field) if value.is_null() => field.is_nullable || field.default.is_some(),
                Some(field) => {
                    prune(field, value, false, &place, faults);
                    true
                }
                None if keeps_unknown => true,
                None => {
                    faults.push(place.unknown_field(schema.properties.keys().map(String::as_str)));
                    false
                }
            }
        }),
        _ => {}
    }
}

fn apply_defaults(schema: &Schema, value: &mut Value) {
    if let (Value::Null, false, Some(default)) = (&value, schema.is_nullable, &schema.default) {
        *value = default.clone();
    }
    match (value, &schema.items) {
        (Value::Object(fields), _) => {
            for (name, field) in &schema.properties {
                if let Some(default) = &field.default {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            for (name, value) in fields {
                if let Some(field) = schema.field(name) {
                    apply_defaults(field, value);
                }
            }
        }
        (Value::Array(items), Some(item_schema)) => {
            for item in items {
                apply_defaults(item_schema, item);
            }
        }
        _ => {}
    }
}
