//! What a CustomResourceDefinition defines.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::catalogue::Resource;

const FIX: &str = "save it with `kubectl get crd NAME -o yaml`";

/// A CustomResourceDefinition.
#[derive(Clone, Debug)]
pub struct Crd {
    /// In the CRD's own order. There is at least one.
    pub versions: Vec<Version>,
}

/// One entry of a CRD's `versions`.
#[derive(Clone, Debug)]
pub struct Version {
    /// Its names and scope, with no Rust type.
    pub resource: Resource,
    /// Whether objects are stored at this version.
    pub is_stored: bool,
    /// Whether the API server answers at this version.
    pub is_served: bool,
    /// Whether it has the status subresource.
    pub has_status: bool,
    /// Its `openAPIV3Schema` as written, or null.
    pub schema: Value,
    /// The part of the schema that decoding follows.
    pub structure: Option<Schema>,
}

/// What a schema says about the shape of a value, without its rules of validation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// Absent where any type will do.
    #[serde(rename = "type")]
    pub json_type: Option<JsonType>,
    /// The fields of an object.
    #[serde(deserialize_with = "or_default")]
    pub properties: BTreeMap<String, Schema>,
    /// The entries of a map.
    #[serde(rename = "additionalProperties", deserialize_with = "schema_or_bool")]
    pub entries: Option<Box<Schema>>,
    /// The items of a list.
    pub items: Option<Box<Schema>>,
    /// What an absent value becomes.
    pub default: Option<Value>,
    /// Whether null is a value, rather than the lack of one.
    #[serde(rename = "nullable", deserialize_with = "or_default")]
    pub is_nullable: bool,
    /// Whether fields that the schema does not name are kept.
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    #[serde(deserialize_with = "or_default")]
    pub keeps_unknown_fields: bool,
    /// Whether the value has an `apiVersion`, a `kind` and `metadata` of its own.
    #[serde(rename = "x-kubernetes-embedded-resource")]
    #[serde(deserialize_with = "or_default")]
    pub is_resource: bool,
    /// Whether the value is an integer or a string.
    #[serde(rename = "x-kubernetes-int-or-string", deserialize_with = "or_default")]
    pub is_int_or_string: bool,
}

/// A schema's `type`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "these are JSON Schema's own names")]
pub enum JsonType {
    String,
    Boolean,
    Integer,
    Number,
    Array,
    Object,
    #[serde(other)]
    Other,
}

impl Schema {
    /// The schema of the field or map entry called `name`.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.entries.as_deref())
    }
}

/// Go reads null as the zero value.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

fn schema_or_bool<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Box<Schema>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Bool(bool),
        Schema(Box<Schema>),
    }
    Ok(match Option::deserialize(from)? {
        None | Some(Written::Bool(false)) => None,
        Some(Written::Bool(true)) => Some(Box::new(Schema {
            is_nullable: true,
            ..Schema::default()
        })),
        Some(Written::Schema(schema)) => Some(schema),
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    group: Option<String>,
    scope: Option<String>,
    #[serde(deserialize_with = "or_default")]
    names: Names,
    #[serde(deserialize_with = "or_default")]
    versions: Vec<Entry>,
}

#[derive(Default, Deserialize)]
struct Names {
    kind: Option<String>,
    plural: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    name: Option<String>,
    storage: Option<bool>,
    served: Option<bool>,
    subresources: Option<Subresources>,
    schema: Option<Validation>,
}

#[derive(Deserialize)]
struct Subresources {
    status: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Validation {
    #[serde(default, rename = "openAPIV3Schema")]
    schema: Value,
}

impl Crd {
    /// Reads a CRD's manifest.
    pub fn from_json(crd: &Value) -> Result<Self> {
        ensure!(
            crd["apiVersion"] == "apiextensions.k8s.io/v1",
            "this CRD is not apiextensions.k8s.io/v1; {FIX}"
        );
        let malformed = |error| anyhow!("this CRD cannot be read: {error}; {FIX}");
        let spec: Spec = or_default(&crd["spec"]).map_err(malformed)?;
        let first = spec.versions.first().and_then(|entry| entry.name.clone());
        required(&first, "versions.0.name")?;
        let scope = required(&spec.scope, "scope")?;
        let namespaced = scope.eq_ignore_ascii_case("Namespaced");
        ensure!(
            namespaced || scope.eq_ignore_ascii_case("Cluster"),
            "this CRD's scope is {scope:?}; write Namespaced or Cluster"
        );
        let versions = spec.versions.into_iter().enumerate().map(|(index, entry)| {
            let schema = entry.schema.map_or(Value::Null, |it| it.schema);
            Ok(Version {
                resource: Resource::custom(
                    required(&spec.group, "group")?.parse()?,
                    required(&entry.name, &format!("versions.{index}.name"))?.parse()?,
                    required(&spec.names.kind, "names.kind")?.parse()?,
                    required(&spec.names.plural, "names.plural")?.parse()?,
                    namespaced,
                    None,
                ),
                is_stored: entry.storage == Some(true),
                is_served: entry.served == Some(true),
                has_status: entry.subresources.is_some_and(|it| it.status.is_some()),
                structure: Option::deserialize(&schema).map_err(malformed)?,
                schema,
            })
        });
        Ok(Self {
            versions: versions.collect::<Result<_>>()?,
        })
    }
}

fn required<'a>(value: &'a Option<String>, field: &str) -> Result<&'a str> {
    let text = value.as_deref().filter(|text| !text.is_empty());
    text.with_context(|| format!("this CRD has no `spec.{field}`; {FIX}"))
}

/// Whether `object` is a CRD.
pub fn is_crd(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

/// The name of `crd`.
pub fn name_of(crd: &Value) -> &str {
    crd["metadata"]["name"].as_str().unwrap_or_default()
}
