//! From an object's `apiVersion` and `kind` to its resource, without the API server's discovery.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::protocol::Stored;
use crate::input::Object;
use crate::model::blueprint::{Blueprint, Registration};
use crate::model::catalogue::{BUILT_IN, Resource, is_built_in};
use crate::model::crd;
use crate::model::names::{Kind, Plural};
use crate::model::rule::split_resource;
use crate::model::suggest::nearest;

/// The kinds that Kubernetes, the project and the supplied CRDs define.
pub struct Kinds<'a> {
    registrations: &'a [Registration],
    custom: Vec<Resource>,
}

/// A resource, and how much of it is known rather than guessed.
#[derive(Clone, Debug)]
pub struct Target {
    /// What rules are matched against.
    pub resource: Resource,
    /// Whether nothing says what the kind's plural is.
    pub plural_is_guessed: bool,
    /// Whether nothing says that the kind lives in namespaces.
    pub scope_is_guessed: bool,
}

impl Target {
    /// A resource of which nothing is guessed.
    pub fn known(resource: Resource) -> Self {
        Self {
            resource,
            plural_is_guessed: false,
            scope_is_guessed: false,
        }
    }

    /// `object` as a member of this resource's collection.
    pub fn stored(&self, object: &Value) -> Stored {
        Stored {
            plural: self.resource.plural.to_string(),
            object: object.clone(),
            is_pending: false,
        }
    }
}

impl<'a> Kinds<'a> {
    /// Learns from the project, and from the CRDs among `objects`.
    pub fn new<'o>(
        blueprint: &'a Blueprint,
        objects: impl IntoIterator<Item = &'o Object>,
    ) -> Result<Self> {
        let mut custom: Vec<_> = (blueprint.kinds.iter())
            .map(|kind| kind.resource.clone())
            .collect();
        for object in objects
            .into_iter()
            .filter(|it| it.kind() == "CustomResourceDefinition")
        {
            let crd = crd::Crd::from_json(&object.json()).with_context(|| object.source.clone())?;
            custom.extend(crd.versions.into_iter().map(|version| version.resource));
        }
        Ok(Self {
            registrations: &blueprint.registrations,
            custom,
        })
    }

    fn all(&self) -> impl Iterator<Item = &Resource> + Clone {
        let all = BUILT_IN.iter().chain(&self.custom);
        all.filter(|resource| resource.subresource.is_none())
    }

    /// The resource that stores `object`.
    pub fn find(&self, object: &Object) -> Result<Target> {
        let ((group, version), kind) = (object.group_version(), object.kind());
        let mut versions = self
            .all()
            .filter(|resource| *resource.kind == *kind && *resource.group == *group);
        if let Some(resource) = versions.clone().find(|each| *each.version == *version) {
            return Ok(Target::known(resource.clone()));
        }
        self.refuse_misspelling(object)?;

        let kind: Kind = kind.parse()?;
        let sibling = versions.next();
        let plural = match sibling {
            Some(sibling) => Some(sibling.plural.clone()),
            None => self.plural_in_markers(group, &kind),
        };
        Ok(Target {
            plural_is_guessed: plural.is_none(),
            scope_is_guessed: sibling.is_none() && object.namespace().is_empty(),
            resource: Resource::custom(
                group.parse()?,
                version.parse()?,
                kind.clone(),
                plural.map_or_else(|| kind.guess_plural(), Ok)?,
                sibling.is_none_or(|sibling| sibling.namespaced),
                None,
            ),
        })
    }

    /// A misspelt built-in kind matches no rule, and would seem to be allowed.
    fn refuse_misspelling(&self, object: &Object) -> Result<()> {
        let ((group, version), kind) = (object.group_version(), object.kind());
        if group.contains('.') && !is_built_in(group) {
            return Ok(());
        }
        let meant = nearest(kind, self.all().map(|resource| &*resource.kind));
        let best = self
            .all()
            .filter(|resource| Some(&*resource.kind) == meant)
            .max_by_key(|resource| {
                (
                    *resource.group == *group,
                    *resource.version == *version,
                    resource.version.priority(),
                )
            });
        if let Some(best) = best {
            bail!(
                "Kubernetes has no kind {kind} in {}; write `apiVersion: {}` and `kind: {}`",
                object.api_version(),
                best.object_api_version,
                best.kind
            );
        }
        Ok(())
    }

    /// The plural that a webhook lists, if its path says that it is for `kind`.
    fn plural_in_markers(&self, group: &str, kind: &Kind) -> Option<Plural> {
        let registration = self.registrations.iter().find(|registration| {
            kind_in_path(registration, group).is_some_and(|named| named.eq_ignore_ascii_case(kind))
        })?;
        let [rule] = &registration.webhook.rules[..] else {
            return None;
        };
        let [resource] = &rule.resources[..] else {
            return None;
        };
        split_resource(resource).0.parse().ok()
    }
}

/// The kind in `group` that a webhook is for, if its path follows the path rule.
pub fn kind_in_path<'a>(registration: &'a Registration, group: &str) -> Option<&'a str> {
    let prefix = format!(
        "/{}-{}-",
        registration.phase.verb(),
        group.replace('.', "-")
    );
    let version_and_kind = registration.path.strip_prefix(&prefix)?;
    version_and_kind.split('-').nth(1)
}
