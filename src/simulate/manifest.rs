//! An object of the input, with its place in the cluster.

use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::apiserver::{self, Context, Draw, Fault, Lookup};
use super::kinds::{Kinds, Target};
use crate::input::{Object, labels};
use crate::model::catalogue::Resource;

/// What tells one stored object from all others, whatever its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub group: String,
    pub plural: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Empty if it is yet to be generated.
    pub name: String,
}

impl Key {
    pub fn new(resource: &Resource, namespace: &str, name: &str) -> Self {
        Self {
            group: resource.group.to_string(),
            plural: resource.plural.to_string(),
            namespace: if resource.namespaced { namespace } else { "" }.into(),
            name: name.into(),
        }
    }
}

/// An object of a kind that Kubernetes could have. Clones share its text.
#[derive(Clone)]
pub(super) struct Manifest<'a> {
    pub object: Rc<Object>,
    pub target: Rc<Target<'a>>,
    /// The namespace of objects that name none.
    default_namespace: Option<&'a str>,
    /// Stands in for chance, in whatever the cluster would draw for it.
    pub draw: Draw,
}

impl<'a> Manifest<'a> {
    pub fn new(
        object: Rc<Object>,
        kinds: &'a Kinds,
        default_namespace: Option<&'a str>,
        draw: Draw,
    ) -> Result<Self> {
        let has_namespace = !object.namespace().is_empty();
        let target = kinds.find(object.api_version(), object.kind(), has_namespace)?;
        Ok(Self {
            target: Rc::new(target),
            object,
            default_namespace,
            draw,
        })
    }

    pub fn key(&self) -> Key {
        Key::new(&self.target.resource, self.namespace(), self.object.name())
    }

    fn namespace(&self) -> &str {
        match self.object.namespace() {
            "" => self.default_namespace.unwrap_or("default"),
            own => own,
        }
    }

    /// As the user wrote it, with the namespace that `-n` gives it. Otherwise kubectl may choose.
    pub fn as_written(&self) -> Value {
        self.placed(self.default_namespace.is_some())
    }

    /// As kubectl sends it.
    pub fn as_sent(&self) -> Value {
        self.placed(true)
    }

    fn placed(&self, names_namespace: bool) -> Value {
        let mut json = self.object.json();
        if json["metadata"].is_null() {
            json["metadata"] = Map::new().into();
        }
        if let Some(metadata) = json["metadata"].as_object_mut() {
            let is_unset = (metadata.get("namespace")).is_none_or(|it| it.is_null() || it == "");
            if !self.target.resource.namespaced {
                metadata.shift_remove("namespace");
            } else if names_namespace && is_unset {
                metadata.insert("namespace".into(), self.namespace().into());
            }
        }
        json
    }

    /// As the API server has it after decoding, with its defaults, and what is wrong with it.
    pub fn decoded(&self) -> (Value, Vec<Fault>) {
        let mut json = self.as_sent();
        let faults = self.target.decode(&mut json);
        self.target.apply_defaults(&mut json);
        (json, faults)
    }

    /// Whether it is a Job with no labels of its own, which takes its template's.
    pub fn shares_labels(&self) -> bool {
        self.target.resource.is("batch", "jobs") && labels(&self.object.json()).is_empty()
    }

    /// Refuses a supplied object that no cluster could hold.
    pub fn check(&self) -> Result<()> {
        // One that a cluster gave may have fields that are newer than kb-rs.
        if !self.object.has_uid()
            && let Some(fault) = self.target.decode(&mut self.as_sent()).first()
        {
            bail!("{}: {fault}", self.object.place(&fault.path));
        }
        Ok(())
    }

    /// As a cluster holds it, if no webhook changed it. Its metadata and status stay as given.
    pub fn as_stored(&self, cluster: &dyn Lookup) -> Value {
        let (mut json, _) = self.decoded();
        if self.object.has_uid() {
            return json;
        }
        let mut given = json!({"metadata": json["metadata"]});
        if !self.object.json()["status"].is_null() {
            given["status"] = json["status"].clone();
        }
        let resource = &self.target.resource;
        // It is there, so the plugins did admit it, whatever they would lack now.
        _ = apiserver::run_plugins(resource, &mut json, None, cluster, self.draw);
        let context = Context {
            draw: self.draw,
            user: &Value::Null,
            custom_has_status: self.target.has_custom_status,
            shares_labels: self.shares_labels(),
        };
        apiserver::prepare(resource, &mut json, None, &context);
        mark_stored(&self.target, &mut json);
        json_patch::merge(&mut json, &given);
        self.target.decode(&mut json);
        json
    }
}

/// Gives `object` what only storage gives it. Reading it back applies defaults once more.
pub(super) fn mark_stored(target: &Target, object: &mut Value) {
    target.apply_defaults(object);
    object["metadata"]["resourceVersion"] = "1".into();
}
