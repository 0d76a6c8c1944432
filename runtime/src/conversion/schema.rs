//! The parts of a CRD's structural schema that conversion needs.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::path::{Path, PathSegment, STANDARD_FIELDS};

/// The schema of whatever lies under a field that preserves unknown fields.
static ANYTHING: LazyLock<Schema> = LazyLock::new(|| Schema {
    preserves_unknown_fields: true,
    nullable: true,
    ..Schema::default()
});

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

impl Type {
    pub(super) fn described(self) -> &'static str {
        match self {
            Self::Object => "an object",
            Self::Array => "a list",
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "a boolean",
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Schema {
    pub(crate) r#type: Option<Type>,
    pub(crate) nullable: bool,
    pub(crate) format: String,
    pub(crate) r#enum: Vec<Value>,
    pub(crate) default: Option<Value>,
    pub(crate) properties: BTreeMap<String, Schema>,
    pub(crate) required: Vec<String>,
    additional_properties: Option<Additional>,
    items: Option<Box<Schema>>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) minimum: Option<f64>,
    pub(crate) maximum: Option<f64>,
    pub(crate) exclusive_minimum: bool,
    pub(crate) exclusive_maximum: bool,
    #[serde(alias = "minLength", alias = "minItems", alias = "minProperties")]
    pub(crate) min_size: usize,
    #[serde(alias = "maxLength", alias = "maxItems", alias = "maxProperties")]
    pub(crate) max_size: Option<usize>,
    pub(crate) pattern: Option<String>,
    #[serde(skip)]
    compiled_pattern: OnceLock<Option<Regex>>,
    #[serde(rename = "x-kubernetes-int-or-string")]
    pub(crate) is_int_or_string: bool,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub(crate) preserves_unknown_fields: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    pub(super) is_embedded_resource: bool,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub(super) list_map_keys: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Additional {
    Allowed(bool),
    Schema(Box<Schema>),
}

impl Schema {
    /// The schema of the member called `name`, unless the API server would prune it.
    pub(crate) fn member(&self, name: &str) -> Option<&Self> {
        if self.is_embedded_resource && STANDARD_FIELDS.contains(&name) {
            return Some(&ANYTHING);
        }
        self.properties.get(name).or_else(|| self.values())
    }

    /// The schema of the members that have no property of their own.
    pub(crate) fn values(&self) -> Option<&Self> {
        match &self.additional_properties {
            Some(Additional::Schema(schema)) => Some(schema),
            Some(Additional::Allowed(true)) => Some(&ANYTHING),
            _ => self.anything_if_open_as(Type::Object),
        }
    }

    pub(crate) fn items(&self) -> Option<&Self> {
        (self.items.as_deref()).or_else(|| self.anything_if_open_as(Type::Array))
    }

    /// Whether nothing inside a value is ever pruned.
    pub(super) fn allows_anything(&self) -> bool {
        self.preserves_unknown_fields
            && self.properties.is_empty()
            && self.additional_properties.is_none()
            && self.items.is_none()
    }

    fn anything_if_open_as(&self, container: Type) -> Option<&Self> {
        (self.preserves_unknown_fields && self.r#type.is_none_or(|own| own == container))
            .then(|| &*ANYTHING)
    }

    pub(super) fn at(&self, steps: &[PathSegment]) -> Option<&Self> {
        steps.iter().try_fold(self, |schema, step| match step {
            PathSegment::Field(name) => schema.member(name),
            PathSegment::Items => schema.items(),
            PathSegment::Values => schema.values(),
        })
    }

    /// What is declared directly inside this schema, which is at `path`.
    pub(super) fn children(&self, path: &Path) -> Vec<(Path, &Self)> {
        let fields = (self.properties.iter())
            .filter(|(name, _)| !path.is_empty() || !STANDARD_FIELDS.contains(&name.as_str()))
            .map(|(name, schema)| (PathSegment::Field(name.clone()), schema));
        let values = match &self.additional_properties {
            Some(Additional::Schema(schema)) => Some((PathSegment::Values, &**schema)),
            _ => None,
        };
        (fields.chain(values))
            .chain(
                self.items
                    .as_deref()
                    .map(|schema| (PathSegment::Items, schema)),
            )
            .map(|(step, schema)| (path.join(&[step]), schema))
            .collect()
    }

    pub(super) fn paths_under(&self, path: &Path) -> Vec<Path> {
        let mut paths = Vec::new();
        for (path, child) in self.children(path) {
            paths.extend(child.paths_under(&path));
            paths.push(path);
        }
        paths
    }

    /// `None` too for the rare pattern that Go's syntax allows and Rust's does not.
    pub(super) fn regex(&self) -> Option<&Regex> {
        let compile = || Regex::new(self.pattern.as_ref()?).ok();
        self.compiled_pattern.get_or_init(compile).as_ref()
    }

    /// The range of the Rust or Go integer type that `format` names.
    pub(crate) fn integer_range(&self) -> (i64, i64) {
        match self.format.as_str() {
            "int8" => (i8::MIN.into(), i8::MAX.into()),
            "int16" => (i16::MIN.into(), i16::MAX.into()),
            "int32" => (i32::MIN.into(), i32::MAX.into()),
            "uint8" => (0, u8::MAX.into()),
            "uint16" => (0, u16::MAX.into()),
            "uint32" => (0, u32::MAX.into()),
            "uint" | "uint64" => (0, i64::MAX),
            _ => (i64::MIN, i64::MAX),
        }
    }
}
