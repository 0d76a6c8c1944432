//! What decoding does to a manifest, before any default of a built-in kind is applied.

mod built_in;
mod custom;
mod fault;
#[cfg(test)]
mod tests;
mod wire_types;

use serde_json::Value;

use crate::model::crd;
use fault::Place;
pub use fault::{Fault, FaultKind};
use wire_types::{Struct, TABLE};

/// The fields and types that the API server expects of one kind at one version.
#[derive(Clone, Copy)]
pub struct Form<'a>(Source<'a>);

#[derive(Clone, Copy)]
enum Source<'a> {
    BuiltIn(&'static Struct),
    Custom(&'a crd::Version),
    Unknown,
}

impl<'a> Form<'a> {
    /// The form of one of Kubernetes' own kinds.
    pub fn built_in(api_version: &str, kind: &str) -> Option<Form<'static>> {
        let root = TABLE.kind(api_version, kind)?;
        Some(Form(Source::BuiltIn(root)))
    }

    /// The form that a CRD gives to its objects.
    pub fn custom(version: &'a crd::Version) -> Self {
        Self(Source::Custom(version))
    }

    /// For a kind that nothing describes: only its metadata is checked.
    pub fn unknown() -> Self {
        Self(Source::Unknown)
    }

    /// Leaves `object` as the API server would write it back, and returns what strict validation
    /// would refuse. Decoding the result again changes nothing.
    pub fn decode(self, object: &mut Value) -> Vec<Fault> {
        let mut faults = Vec::new();
        match self.0 {
            Source::BuiltIn(root) => built_in::structure(root, object, &Place::Root, &mut faults),
            Source::Custom(version) => custom::decode(version, object, &mut faults),
            Source::Unknown => custom::metadata(object, &Place::Root, &mut faults),
        }
        faults
    }
}

/// Writes `1.0` as `1` throughout `value`, as Go does on the way to the API server.
fn shorten_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < i64::MAX as f64;
            if let Some(float) = number.as_f64().filter(is_whole) {
                *value = (float as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(shorten_numbers),
        Value::Object(fields) => fields.values_mut().for_each(shorten_numbers),
        _ => {}
    }
}
