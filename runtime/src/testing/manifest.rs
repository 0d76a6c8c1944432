use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::connect::ConnectOptions;
use crate::shared::yaml_document;

/// Kubernetes objects in any form that a test has them: YAML or JSON text, the [`Path`] of a
/// file, a [`serde_json::Value`], a typed object, or [`connect`](crate::connect) options.
///
/// `Form` is inferred. It only keeps the implementations apart.
pub trait Manifest<Form> {
    /// The objects, with each `List` replaced by its items. Panics if they cannot be read.
    fn objects(&self) -> Vec<Value>;
}

mod form {
    pub enum Untyped {}
    pub enum Typed {}
    pub enum Options {}
    pub struct Borrowed<Form>(Form);
}

impl<Form, M: Manifest<Form> + ?Sized> Manifest<form::Borrowed<Form>> for &M {
    fn objects(&self) -> Vec<Value> {
        M::objects(self)
    }
}

impl Manifest<form::Untyped> for str {
    fn objects(&self) -> Vec<Value> {
        let documents = yaml_document::parse(self)
            .unwrap_or_else(|error| panic!("the manifest is not YAML or JSON: {error}"));
        documents
            .iter()
            .flat_map(<Value as Manifest<form::Untyped>>::objects)
            .collect()
    }
}

impl Manifest<form::Untyped> for String {
    fn objects(&self) -> Vec<Value> {
        str::objects(self)
    }
}

impl Manifest<form::Untyped> for Path {
    fn objects(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self);
        str::objects(
            &text.unwrap_or_else(|error| panic!("cannot read {}: {error}", self.display())),
        )
    }
}

impl Manifest<form::Untyped> for PathBuf {
    fn objects(&self) -> Vec<Value> {
        Path::objects(self)
    }
}

impl Manifest<form::Untyped> for Value {
    fn objects(&self) -> Vec<Value> {
        match (self, &self["items"]) {
            (Value::Null, _) => Vec::new(),
            (_, Value::Array(items)) if self["kind"] == "List" => items.clone(),
            _ => vec![self.clone()],
        }
    }
}

impl<K: kube::Resource + Serialize> Manifest<form::Typed> for K {
    fn objects(&self) -> Vec<Value> {
        vec![to_value(self)]
    }
}

impl<O: ConnectOptions + Serialize> Manifest<form::Options> for O {
    fn objects(&self) -> Vec<Value> {
        let mut options = to_value(self);
        options["apiVersion"] = "v1".into();
        options["kind"] = O::KIND.into();
        vec![options]
    }
}

fn to_value(object: &impl Serialize) -> Value {
    serde_json::to_value(object)
        .unwrap_or_else(|error| panic!("the object does not serialise: {error}"))
}

pub(super) fn one_object<Form>(manifest: impl Manifest<Form>) -> Value {
    match <[Value; 1]>::try_from(manifest.objects()) {
        Ok([object]) => object,
        Err(objects) => panic!("expected a manifest of one object, found {}", objects.len()),
    }
}
