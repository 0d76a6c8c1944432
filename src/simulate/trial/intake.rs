//! From an object of the input to the request that kubectl would make with it.

use std::rc::Rc;

use serde_json::Value;

use super::{Decoded, Trial};
use crate::input::{Object, text};
use crate::model::catalogue::is_built_in;
use crate::model::rule::Operation;
use crate::simulate::apiserver::{self, Draw};
use crate::simulate::decision::{Decision, Finding, Given, Objection, Subject};
use crate::simulate::manifest::Manifest;
use crate::simulate::merge::{self, Lists};
use crate::simulate::request::{Origin, Request};
use crate::simulate::review::Attributes;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl<'a> Trial<'a> {
    pub(super) fn invalid(&self, object: &Rc<Object>, faults: Vec<Objection>) -> Finding<'a> {
        let subject = Subject {
            operation: self.shape.operation.unwrap_or(Operation::Create),
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            subresource: None,
            namespace: Some(object.namespace().to_owned()).filter(|it| !it.is_empty()),
            name: object.name().into(),
        };
        Finding {
            object: Ok(object.clone()),
            given: Given::Nothing,
            decision: Decision {
                faults,
                ..Decision::new(subject)
            },
            descendants: Vec::new(),
        }
    }

    /// The request that `object` leads to, or why it gets no further than decoding.
    pub(super) fn request_for(
        &mut self,
        object: &Rc<Object>,
        draw: Draw,
        decoded: Option<Decoded>,
    ) -> Result<(Request<'a>, Given<'a>), Vec<Objection>> {
        let fault_at = |field, message: String| {
            vec![Objection {
                place: Some(object.place(field)),
                message,
            }]
        };
        if object.is_review() {
            let request = Request::replaying(object.json())
                .map_err(|error| fault_at("request", format!("{error:#}")))?;
            let given = Given::Json(request.object.clone());
            return Ok((request, given));
        }
        let manifest = (self.manifests.of(object.clone(), draw))
            .map_err(|error| fault_at("kind", format!("{error:#}")))?;
        let key = manifest.key();
        self.world.begin(&key);
        let (new, faults) = decoded.unwrap_or_else(|| manifest.decoded());
        if !faults.is_empty() {
            let each = faults.iter();
            return Err(each
                .flat_map(|it| fault_at(&it.path, it.to_string()))
                .collect());
        }

        let resource = &manifest.target.resource;
        let earlier = (self.earlier.get(&key)).filter(|it| !it.object.is_alternative_to(object));
        let operation = (self.shape.operation)
            .unwrap_or_else(|| earlier.map_or(Operation::Create, |_| Operation::Update));
        let needs_no_name = resource.operations == [Operation::Create]
            || (operation == Operation::Create && new["metadata"]["generateName"].is_string());
        if key.name().is_empty() && !needs_no_name {
            return Err(fault_at(
                "metadata",
                "metadata.name is not set; add it".into(),
            ));
        }

        let stored =
            || (self.world.stored(&key)).unwrap_or_else(|| manifest.as_stored(&self.world));
        let (mut new, old) = match operation {
            Operation::Delete => (Value::Null, manifest.as_stored(&self.world)),
            Operation::Update => {
                let old = stored();
                (updated(&old, earlier.unwrap_or(&manifest), &manifest), old)
            }
            _ => (new, Value::Null),
        };
        if !new.is_null() {
            apiserver::before_mutation(&mut new, Some(&old).filter(|old| !old.is_null()));
        }
        let is_from_cluster = object.has_uid() && earlier.is_none();
        let request = Request {
            attributes: Attributes::new(
                resource,
                key.namespace(),
                key.name(),
                operation,
                &self.shape.user,
            ),
            shares_labels: manifest.shares_labels(),
            gap: self.gap(&manifest, &old),
            target: manifest.target.clone(),
            object: new,
            old_object: old,
            origin: if is_from_cluster {
                Origin::Cluster
            } else {
                Origin::Client
            },
            draw,
            assumption: None,
        };
        Ok(match operation {
            Operation::Delete => (request, Given::Nothing),
            _ => (request, Given::Manifest(manifest)),
        })
    }

    /// Why a cluster's webhooks might be sent something else for `manifest`, if they might.
    fn gap(&self, manifest: &Manifest, old: &Value) -> Option<String> {
        let (object, old_version) = (&manifest.object, text(&old["apiVersion"]));
        if manifest.target.lacks_crd() && !object.has_uid() {
            Some(format!(
                "kb-rs does not know the defaults of {}; supply its CustomResourceDefinition with \
                 --with, or save that in config/crd/imported",
                object.kind()
            ))
        } else if !old.is_null() && old_version != object.api_version() {
            Some(format!(
                "the API server would convert the stored object from {old_version}; give both as {}",
                object.api_version()
            ))
        } else if !object.name().is_empty() && self.world.is_in_doubt(&manifest.key()) {
            Some(
                "the verdict on an earlier manifest of this object is undetermined; resolve that \
                first"
                    .into(),
            )
        } else {
            None
        }
    }
}

/// The `stored` object after `kubectl apply` of `new`, where `earlier` was applied before.
fn updated(stored: &Value, earlier: &Manifest, new: &Manifest) -> Value {
    let earlier = earlier.as_sent();
    let noted = text(&earlier["metadata"]["annotations"][LAST_APPLIED]);
    // A manifest with a `uid` is an edited copy of the stored object, and so replaces all of it.
    let noted = serde_json::from_str(noted)
        .ok()
        .filter(|_| !new.object.has_uid());
    let lists = if is_built_in(&new.target.resource.group) {
        Lists::MergedByName
    } else {
        Lists::Replaced
    };
    let mut object = stored.clone();
    let earlier = noted.unwrap_or(earlier);
    merge::apply(&earlier, &new.as_sent(), &mut object, lists);
    new.target.decode(&mut object);
    new.target.apply_defaults(&mut object);
    object
}
