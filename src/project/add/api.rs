//! A new custom resource, or a new version of one.

use anyhow::{Context, Result, ensure};

use crate::model::blueprint::Blueprint;
use crate::model::catalogue::{Resource, is_built_in};
use crate::model::names::{Group, Kind, Plural, Version, is_subdomain};
use crate::model::settings::Settings;
use crate::plan::Plan;
use crate::project::{dependencies, stubs};
use crate::scaffold::api;

/// What the user asked for.
pub struct NewApi {
    /// The group, with or without the project's domain.
    pub group: Group,
    /// The version.
    pub version: Version,
    /// The kind.
    pub kind: Kind,
    /// By default that of the other versions, or a guess.
    pub plural: Option<Plural>,
    /// By default as the other versions are, or true.
    pub namespaced: Option<bool>,
}

/// A checked version, beside those that its kind has already.
pub struct Versions<'a> {
    /// The one that was asked for.
    pub new: Resource,
    /// Oldest first.
    pub existing: Vec<&'a Resource>,
}

impl NewApi {
    /// Checks the names against Kubernetes' rules, and against the kind's other versions.
    pub fn resolve<'a>(&self, settings: &Settings, before: &'a Blueprint) -> Result<Versions<'a>> {
        let is_kubernetes = is_built_in(&self.group) && !self.group.is_empty();
        ensure!(
            !is_kubernetes,
            "{0} is one of Kubernetes' own groups; for yours pass --group {0}.{1}, and for a built-in kind go straight to `kb-rs create webhook`",
            self.group,
            settings.domain
        );
        let group = self.group.under(&settings.domain)?;
        ensure!(
            group.contains('.') && !is_built_in(&group),
            "Kubernetes refuses a CRD in the group {group}; pass a --group of your own"
        );
        let same_kind = before.kinds.iter().filter(|kind| {
            kind.resource.group == group && kind.resource.kind.eq_ignore_ascii_case(&self.kind)
        });
        ensure!(
            same_kind.clone().all(|kind| kind.is_own),
            "{} was imported from a CRD, so it is not this project's to define; choose another \
             --kind",
            self.kind
        );
        let mut versions: Vec<_> = same_kind.map(|kind| &kind.resource).collect();
        versions.sort_by_key(|resource| resource.version.priority());

        let (kind, plural, namespaced) = match versions.first() {
            Some(first) => (first.kind.clone(), first.plural.clone(), first.namespaced),
            None => (
                self.kind.clone(),
                self.plural
                    .clone()
                    .map_or_else(|| self.kind.guess_plural().context("pass --plural"), Ok)?,
                self.namespaced.unwrap_or(true),
            ),
        };
        let agrees = self.plural.as_ref().is_none_or(|given| *given == plural)
            && self.namespaced.is_none_or(|given| given == namespaced);
        ensure!(
            agrees,
            "every version of {kind} has the same plural and scope; leave --plural and \
             --namespaced out"
        );
        ensure!(
            kind.len() + "List".len() <= 63,
            "Kubernetes allows 63 characters for `{kind}List`; shorten --kind"
        );
        let resource =
            Resource::custom(group, self.version.clone(), kind, plural, namespaced, None);
        ensure!(
            is_subdomain(&resource.crd_name()),
            "the CRD's name would pass 253 characters; shorten --group or --plural"
        );
        Ok(Versions {
            new: resource,
            existing: versions,
        })
    }
}

impl Versions<'_> {
    /// Plans the new version's files, unless it exists.
    pub fn add(&self, plan: &mut Plan, before: &Blueprint) -> Result<()> {
        let new = &self.new;
        if self
            .existing
            .iter()
            .any(|other| other.version == new.version)
        {
            return Ok(());
        }
        let (types, sample) = self.first_texts(plan)?;
        for (path, text) in [
            (api::types_path(new), types),
            (api::sample_path(new), sample),
        ] {
            ensure_free(plan, &path)?;
            plan.write(&path, text)?;
        }

        // A converted kind cannot have a version that nothing converts.
        let hub = (before.conversions.iter())
            .find(|each| each.crd == new.crd_name())
            .and_then(|each| self.existing.iter().find(|other| other.version == each.hub));
        if let Some(hub) = hub
            && let Some(hub_type) = &hub.rust_type
        {
            let path = api::conversion_path(hub, &new.version);
            let text = api::conversion(hub, hub_type, &new.version, &api::rust_type(new)?)?;
            ensure_free(plan, &path)?;
            stubs::add(plan, &path, &text)?;
        }
        dependencies::enable_custom_resources(plan)
    }

    /// The types and the sample, as copies of the latest version's where that can be done.
    fn first_texts(&self, plan: &Plan) -> Result<(String, String)> {
        let new = &self.new;
        let (types, sample) = (api::types(new)?, api::sample(new)?);
        let Some(latest) = self.existing.last() else {
            return Ok((types, sample));
        };
        let copy_of = |text: &str| api::next_version(text, &latest.version, &new.version);
        let types = (plan.read(&api::types_path(latest))?)
            .and_then(|text| copy_of(&text))
            .or(copy_of(&api::types(latest)?))
            .unwrap_or(types);
        let sample = plan
            .read(&api::sample_path(latest))?
            .map_or(sample, |text| {
                text.replacen(&latest.object_api_version, &new.object_api_version, 1)
            });
        Ok((types, sample))
    }
}

fn ensure_free(plan: &Plan, path: &str) -> Result<()> {
    ensure!(
        plan.read(path)?.is_none(),
        "{path} exists already; rename it, or choose another name for the resource"
    );
    Ok(())
}
