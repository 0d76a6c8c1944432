//! One request on its way through admission, and the API server's own steps on it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::apiserver::{self, Context, Draw, Lookup, Stop};
use super::decision::Subject;
use super::kinds::Target;
use super::manifest::Key;
use super::review::Attributes;
use super::world::World;
use crate::input::text;
use crate::model::catalogue::{BUILT_IN, Resource};
use crate::model::rule::Operation;

/// Where a request comes from, which says what the API server has done to it already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// A client: nothing.
    Client,
    /// An object that a cluster holds, tried as if it were new. The plugins have seen it.
    Cluster,
    /// A saved AdmissionReview: everything.
    Replay,
}

pub(super) struct Request<'a> {
    pub target: Rc<Target<'a>>,
    pub attributes: Attributes,
    /// The new object, decoded and as the steps so far left it; null in a deletion.
    pub object: Value,
    /// The stored object; null in a creation.
    pub old_object: Value,
    pub origin: Origin,
    pub draw: Draw,
    /// See [`Context::shares_labels`].
    pub shares_labels: bool,
    /// Why a cluster's webhooks might be sent something else, if they might.
    pub gap: Option<String>,
    /// What was taken to be as in a fresh cluster, though the object names it.
    pub assumption: Option<String>,
}

impl<'a> Request<'a> {
    /// The request in a saved AdmissionReview.
    pub fn replaying(mut review: Value) -> Result<Self> {
        let attributes = Attributes::deserialize(&review["request"]).map_err(|error| {
            anyhow::anyhow!(
                "this AdmissionReview's request is incomplete: {error}; save it as the API server \
                 sends it"
            )
        })?;
        let (group, plural) = (&attributes.resource.group, &attributes.resource.resource);
        let built_in = BUILT_IN.iter().find(|each| each.is(group, plural));
        let kind = built_in.map_or(&*attributes.kind.kind, |each| &each.kind);
        let mut resource = Resource::custom(
            group.parse()?,
            attributes.resource.version.parse()?,
            kind.parse()?,
            plural.parse().context("request.resource")?,
            built_in.map_or(!attributes.namespace.is_empty(), |each| each.namespaced),
            None,
        );
        resource.subresource = attributes.sub_resource.clone().filter(|it| !it.is_empty());
        resource.object_kind.clone_from(&attributes.kind.kind);
        Ok(Self {
            target: Rc::new(Target::named(Cow::Owned(resource))),
            object: review["request"]["object"].take(),
            old_object: review["request"]["oldObject"].take(),
            attributes,
            origin: Origin::Replay,
            draw: Draw(0),
            shares_labels: false,
            gap: None,
            assumption: None,
        })
    }

    pub fn operation(&self) -> Operation {
        self.attributes.operation
    }

    /// The object's name, or what it will be generated from.
    pub fn name(&self) -> &str {
        let names = [
            &self.attributes.name,
            text(&self.object["metadata"]["generateName"]),
            text(&self.old_object["metadata"]["name"]),
        ];
        (names.into_iter().find(|name| !name.is_empty())).unwrap_or_default()
    }

    /// The namespace that the object lives in, if it lives in one.
    pub fn namespace(&self) -> Option<&str> {
        (self.target.resource.namespaced).then_some(&self.attributes.namespace)
    }

    /// Where its object is stored. The name is empty until it has been generated.
    pub fn key(&self) -> Key {
        let name = match self.operation() {
            Operation::Create => &self.attributes.name,
            _ => self.name(),
        };
        Key::new(&self.target.resource, &self.attributes.namespace, name)
    }

    /// What a report calls it.
    pub fn subject(&self) -> Subject {
        let resource = &self.target.resource;
        Subject {
            operation: self.operation(),
            api_version: resource.object_api_version.clone(),
            kind: resource.kind.to_string(),
            subresource: resource.subresource.clone(),
            namespace: self.namespace().map(str::to_owned),
            name: self.name().into(),
        }
    }

    /// Runs the API server's own admission plugins. An error is the reason that one refuses.
    pub fn run_plugins(&mut self, world: &World) -> Result<(), String> {
        if self.origin != Origin::Client || self.object.is_null() {
            return Ok(());
        }
        let cluster = WithPlainAccounts(world, RefCell::default());
        let old = Some(&self.old_object).filter(|old| !old.is_null());
        let resource = &self.target.resource;
        let result = apiserver::run_plugins(resource, &mut self.object, old, &cluster, self.draw);
        if !matches!(result, Ok(false)) {
            self.target.decode(&mut self.object);
        }
        self.assumption = cluster.1.take();
        match result {
            Err(Stop::Refused(reason)) => return Err(reason),
            Err(Stop::Unknown(reason)) => _ = self.gap.get_or_insert(reason),
            Ok(_) => {}
        }
        Ok(())
    }

    /// Takes the steps between mutation and validation.
    pub fn prepare(&mut self) {
        if self.origin == Origin::Replay || self.object.is_null() {
            return;
        }
        let context = Context {
            draw: self.draw,
            user: &json!(self.attributes.user_info),
            custom_has_status: self.target.has_custom_status,
            shares_labels: self.shares_labels,
        };
        let old = Some(&self.old_object).filter(|old| !old.is_null());
        apiserver::prepare(&self.target.resource, &mut self.object, old, &context);
        // Decoding a custom resource would bring back the default of the status that was cleared.
        if !self.target.has_custom_status {
            self.target.decode(&mut self.object);
        }
        self.attributes.name = text(&self.object["metadata"]["name"]).into();
    }
}

/// A cluster in which a ServiceAccount that was not supplied is a newly made one. A Pod's account
/// is often kept in another file, and seldom changes the Pod. Holds that assumption, once made.
struct WithPlainAccounts<'a>(&'a World<'a>, RefCell<Option<String>>);

impl Lookup for WithPlainAccounts<'_> {
    fn get(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Stop> {
        let found = self.0.get(api_version, plural, namespace, name);
        let key = Key::of("", plural, namespace.unwrap_or_default(), name);
        let is_unsupplied = found.is_err() && !self.0.is_in_doubt(&key);
        if !is_unsupplied || plural != "serviceaccounts" || name == "default" {
            return found;
        }
        self.1.replace(Some(format!(
            "the ServiceAccount {name} was not supplied, so a new, empty one is used"
        )));
        Ok(Some(
            json!({"metadata": {"name": name, "namespace": namespace}}),
        ))
    }

    fn list(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, Stop> {
        self.0.list(api_version, plural, namespace)
    }
}
