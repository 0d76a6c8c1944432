//! From an object's `apiVersion` and `kind` to its resource, without the API server's discovery.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::apiserver::{self, Fault, Form};
use crate::input::Object;
use crate::model::blueprint::{Blueprint, Registration};
use crate::model::catalogue::{BUILT_IN, Resource, is_built_in};
use crate::model::crd::{self, Crd};
use crate::model::names::{Kind, Plural};
use crate::model::rule::split_resource;
use crate::model::suggest::nearest;

/// The kinds that Kubernetes, the project and the supplied CRDs define.
pub struct Kinds<'a> {
    blueprint: &'a Blueprint,
    /// Of two CRDs for one kind, the last is used.
    crds: Vec<Crd>,
}

/// A resource, and how much of it is known rather than guessed.
#[derive(Clone)]
pub(super) struct Target<'a> {
    /// What rules are matched against.
    pub resource: Cow<'a, Resource>,
    /// Its fields and their types. Only a custom resource whose CRD is missing has none.
    form: Option<Form<'a>>,
    /// Whether it is a custom resource with the `status` subresource.
    pub has_custom_status: bool,
    /// Whether nothing says what the kind's plural is.
    pub plural_is_guessed: bool,
    /// Whether nothing says that the kind lives in namespaces.
    pub scope_is_guessed: bool,
}

impl<'a> Target<'a> {
    /// A resource whose names are known, with the form of the built-in kind that it is, if any.
    pub fn named(resource: Cow<'a, Resource>) -> Self {
        Self {
            form: Form::built_in(&resource.object_api_version, &resource.object_kind),
            resource,
            has_custom_status: false,
            plural_is_guessed: false,
            scope_is_guessed: false,
        }
    }

    /// The same, as a custom resource with or without the `status` subresource.
    pub fn with_custom_status(self, has_custom_status: bool) -> Self {
        Self {
            has_custom_status,
            ..self
        }
    }

    /// Whether its defaults are unknown.
    pub fn lacks_crd(&self) -> bool {
        self.form.is_none()
    }

    /// Leaves `object` as the API server would write it after reading it.
    pub fn decode(&self, object: &mut Value) -> Vec<Fault> {
        self.form.unwrap_or(Form::unknown()).decode(object)
    }

    /// Fills in the defaults of a decoded `object`.
    pub fn apply_defaults(&self, object: &mut Value) {
        if self.resource.subresource.is_none() {
            apiserver::apply_defaults(&self.resource, object);
            self.decode(object);
        }
    }
}

impl<'a> Kinds<'a> {
    /// Learns from the project, and from the CRDs among `supplied` and `tried`.
    pub fn new<'o>(
        blueprint: &'a Blueprint,
        supplied: impl IntoIterator<Item = &'o Object>,
        tried: &[Object],
    ) -> Result<Self> {
        let is_crd = |object: &&Object| object.kind() == "CustomResourceDefinition";
        let parse = |it: &Object| Crd::from_json(&it.json()).with_context(|| it.source.clone());
        let supplied = supplied.into_iter().filter(is_crd).map(parse);
        let mut crds = supplied.collect::<Result<Vec<_>>>()?;
        // A faulty one defines nothing, and must not stop the others from being tried.
        crds.extend(tried.iter().filter(is_crd).flat_map(parse));
        Ok(Self { blueprint, crds })
    }

    fn versions(&self) -> impl Iterator<Item = &crd::Version> + Clone {
        self.crds.iter().rev().flat_map(|crd| &crd.versions)
    }

    fn all(&self) -> impl Iterator<Item = &Resource> + Clone {
        let typed = self.blueprint.kinds.iter().map(|kind| &kind.resource);
        let defined = self.versions().map(|version| &version.resource);
        let all = BUILT_IN.iter().chain(defined).chain(typed);
        all.filter(|resource| resource.subresource.is_none())
    }

    /// The kind whose objects `plural` holds in `group`, if it is known.
    pub(super) fn kind_of(&self, group: &str, plural: &str) -> Option<&str> {
        let found = self.all().find(|resource| resource.is(group, plural));
        found.map(|resource| &*resource.kind)
    }

    /// The resource for objects of `kind`. `has_namespace` says whether the one at hand names one.
    pub(super) fn find(
        &self,
        api_version: &str,
        kind: &str,
        has_namespace: bool,
    ) -> Result<Target<'_>> {
        let (group, version) = split_api_version(api_version);
        let is_kind = |resource: &Resource| *resource.kind == *kind && *resource.group == *group;
        if let Some(crd) =
            (self.crds.iter().rev()).find(|crd| crd.versions.iter().any(|it| is_kind(&it.resource)))
        {
            return custom(crd, kind, version);
        }
        let mut versions = self.all().filter(|resource| is_kind(resource));
        if let Some(resource) = versions.clone().find(|each| *each.version == *version) {
            return Ok(Target::named(Cow::Borrowed(resource)));
        }
        self.refuse_misspelling(api_version, kind)?;

        let kind: Kind = kind.parse()?;
        let sibling = versions.next();
        let plural = match sibling {
            Some(sibling) => Some(sibling.plural.clone()),
            None => self.plural_in_markers(group, &kind),
        };
        Ok(Target {
            plural_is_guessed: plural.is_none(),
            scope_is_guessed: sibling.is_none() && !has_namespace,
            ..Target::named(Cow::Owned(Resource::custom(
                group.parse()?,
                version.parse()?,
                kind.clone(),
                plural.map_or_else(|| kind.guess_plural(), Ok)?,
                sibling.is_none_or(|sibling| sibling.namespaced),
                None,
            )))
        })
    }

    /// A misspelt built-in kind matches no rule, and would seem to be allowed.
    fn refuse_misspelling(&self, api_version: &str, kind: &str) -> Result<()> {
        let (group, version) = split_api_version(api_version);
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
                "Kubernetes has no kind {kind} in {api_version}; write `apiVersion: {}` and \
                 `kind: {}`",
                best.object_api_version,
                best.kind
            );
        }
        // A CRD's group has a dot.
        ensure!(
            group.contains('.'),
            "Kubernetes has no kind {kind} in {api_version}; correct `apiVersion` or `kind`"
        );
        Ok(())
    }

    /// The plural that a webhook lists, if its path says that it is for `kind`.
    fn plural_in_markers(&self, group: &str, kind: &Kind) -> Option<Plural> {
        let registration = self.blueprint.registrations.iter().find(|registration| {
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

fn custom<'a>(crd: &'a Crd, kind: &str, version: &str) -> Result<Target<'a>> {
    let served = || crd.versions.iter().filter(|version| version.is_served);
    let found = served().find(|each| *each.resource.version == *version);
    let found = found.with_context(|| {
        let names: Vec<_> = served().map(|each| &*each.resource.version).collect();
        format!(
            "the CRD of {kind} does not serve {version}; use one that it serves: {}",
            names.join(", ")
        )
    })?;
    Ok(Target {
        form: Some(Form::custom(found)),
        has_custom_status: found.has_status,
        ..Target::named(Cow::Borrowed(&found.resource))
    })
}

/// The group, which is empty for core, and the version.
pub(super) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The kind in `group` that a webhook is for, if its path follows the path rule.
pub(super) fn kind_in_path<'a>(registration: &'a Registration, group: &str) -> Option<&'a str> {
    let prefix = format!(
        "/{}-{}-",
        registration.phase.verb(),
        group.replace('.', "-")
    );
    let version_and_kind = registration.path.strip_prefix(&prefix)?;
    version_and_kind.split('-').nth(1)
}
