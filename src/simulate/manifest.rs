//! An object of the input, with its place in the cluster.

use std::collections::hash_map::{Entry, HashMap};
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::apiserver::{self, Context, Draw, Fault, Lookup};
use super::kinds::{Kinds, Target};
use crate::input::{Object, labels};
use crate::model::catalogue::Resource;

/// What tells one stored object from all others, whatever its version.
///
/// There is one for each object of a dump, so its four parts share one string, between NULs.
/// Keys sort by group, plural, namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(Rc<str>);

impl Key {
    pub fn new(resource: &Resource, namespace: &str, name: &str) -> Self {
        let namespace = if resource.namespaced { namespace } else { "" };
        Self::of(&resource.group, &resource.plural, namespace, name)
    }

    pub fn of(group: &str, plural: &str, namespace: &str, name: &str) -> Self {
        Self([group, plural, namespace, name].join("\0").into())
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(4, '\0').nth(index).unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.part(0)
    }

    pub fn plural(&self) -> &str {
        self.part(1)
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.part(2)
    }

    /// Empty if it is yet to be generated.
    pub fn name(&self) -> &str {
        self.part(3)
    }
}

/// Makes the [`Manifest`]s of a run. Those of one kind share their [`Target`].
pub(super) struct Manifests<'a> {
    kinds: &'a Kinds<'a>,
    default_namespace: Option<&'a str>,
    /// By the arguments of [`Kinds::find`].
    targets: HashMap<(String, String, bool), Rc<Target<'a>>>,
}

impl<'a> Manifests<'a> {
    pub fn new(kinds: &'a Kinds, default_namespace: Option<&'a str>) -> Self {
        Self {
            kinds,
            default_namespace,
            targets: HashMap::new(),
        }
    }

    /// Fails if no cluster could have the kind of `object`.
    pub fn of(&mut self, object: Rc<Object>, draw: Draw) -> Result<Manifest<'a>> {
        let (api_version, kind) = (object.api_version(), object.kind());
        let has_namespace = !object.namespace().is_empty();
        let target = match (self.targets).entry((api_version.into(), kind.into(), has_namespace)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.kinds.find(api_version, kind, has_namespace)?.into())
            }
        };
        Ok(Manifest {
            target: target.clone(),
            object,
            default_namespace: self.default_namespace,
            draw,
        })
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

impl Manifest<'_> {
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
