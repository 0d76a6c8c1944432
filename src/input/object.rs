//! An object from a manifest, checked for what every Kubernetes object needs.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::model::selector::Labels;

/// JSON with an `apiVersion`, a `kind` and well-typed metadata.
#[derive(Clone, Debug)]
pub struct Object {
    /// Where it was read, such as `app.yaml, object 2`.
    pub source: String,
    json: Value,
}

/// The text at `value`, or none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The labels of `object`. As in Kubernetes, a null value is an empty one.
pub fn labels(object: &Value) -> Labels {
    let entries = object["metadata"]["labels"].as_object().into_iter();
    entries
        .flatten()
        .map(|(key, value)| (key.clone(), text(value).to_owned()))
        .collect()
}

impl Object {
    /// Refuses what the API server could not decode.
    pub fn new(source: String, json: Value) -> Result<Self> {
        check(&json).with_context(|| source.clone())?;
        Ok(Self { source, json })
    }

    /// The object.
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// The object, without its source.
    pub fn into_json(self) -> Value {
        self.json
    }

    /// The group, which is empty for core, and the version.
    pub fn group_version(&self) -> (&str, &str) {
        let api_version = text(&self.json["apiVersion"]);
        api_version.split_once('/').unwrap_or(("", api_version))
    }

    /// The kind.
    pub fn kind(&self) -> &str {
        text(&self.json["kind"])
    }

    /// Whether this is of `kind` in `group`.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group_version().0 == group && self.kind() == kind
    }

    /// Whether this is a request to replay, rather than something to store.
    pub fn is_review(&self) -> bool {
        self.is("admission.k8s.io", "AdmissionReview")
    }
}

fn check(json: &Value) -> Result<()> {
    ensure!(
        json.is_object(),
        "this is not a Kubernetes object; give a mapping with apiVersion, kind and metadata"
    );
    ensure!(
        !text(&json["apiVersion"]).starts_with("kustomize.config.k8s.io/"),
        "this is a kustomization; try what it renders, with `kubectl kustomize FOLDER | kb-rs try -f -`"
    );
    for field in ["apiVersion", "kind"] {
        ensure!(
            !text(&json[field]).is_empty(),
            "{field} is not set; add it, or leave out files that are not manifests"
        );
    }
    let metadata = &json["metadata"];
    ensure_mapping("metadata", metadata)?;
    for field in ["name", "generateName", "namespace"] {
        ensure_text(&format!("metadata.{field}"), &metadata[field])?;
    }
    ensure_text_map("metadata.labels", &metadata["labels"])?;
    ensure_text_map("metadata.annotations", &metadata["annotations"])
}

/// Refuses anything at `path` but a mapping of strings, or nothing.
pub fn ensure_text_map(path: &str, value: &Value) -> Result<()> {
    ensure_mapping(path, value)?;
    let mut entries = value.as_object().into_iter().flatten();
    entries.try_for_each(|(key, value)| ensure_text(&format!("{path}.{key}"), value))
}

fn ensure_mapping(path: &str, value: &Value) -> Result<()> {
    ensure!(
        value.is_object() || value.is_null(),
        "{path} is not a mapping; write it as `key: value` lines"
    );
    Ok(())
}

fn ensure_text(path: &str, value: &Value) -> Result<()> {
    let found = match value {
        Value::Null | Value::String(_) => return Ok(()),
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    };
    bail!("{path} is {found}, and Kubernetes needs a string; put it in quotes")
}
