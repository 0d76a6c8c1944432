use anyhow::{Context, Result, ensure};
use clap::Args;

use super::summary::Writing;
use super::{Outcome, Switch};
use crate::console::{self, BOLD};
use crate::model::blueprint::Blueprint;
use crate::model::catalogue::{Resource, is_built_in};
use crate::model::names::{Group, Kind, Plural, Version, is_subdomain};
use crate::model::settings::Settings;
use crate::plan::Plan;
use crate::project::{Project, dependencies, generate, stubs};
use crate::say;
use crate::scaffold::api;

/// Add a custom resource: its Rust types, its CRD and a sample
#[derive(Args)]
#[command(
    after_help = "A later version of a kind starts as a copy of the one before it.

Example:\n  kb-rs create api --group shop --version v1 --kind Widget"
)]
pub struct CreateApi {
    /// The API group; the project's domain is added to it
    #[arg(long)]
    group: Group,
    /// The API version
    #[arg(long, default_value = "v1")]
    version: Version,
    /// The kind, as in Widget
    #[arg(long)]
    kind: Kind,
    /// The resource's name [default: the kind's English plural]
    #[arg(long)]
    plural: Option<Plural>,
    /// Whether objects live in namespaces [default: true]
    #[arg(long, switch())]
    namespaced: Option<bool>,
    /// Build the project now, to write the CRD; otherwise `kb-rs generate` does [default: true]
    #[arg(long, switch())]
    make: Option<bool>,
    #[command(flatten)]
    writing: Writing,
    // kubebuilder's flags, accepted so that its users' scripts carry over.
    #[arg(long, hide = true, switch())]
    resource: Option<bool>,
    #[arg(long, hide = true, switch())]
    controller: Option<bool>,
}

impl CreateApi {
    pub fn run(self) -> Result<Outcome> {
        ensure!(
            self.resource != Some(false),
            "without a resource there is nothing to make, as kb-rs makes no controllers; for a kind that exists, go straight to `kb-rs create webhook`"
        );
        let project = Project::find_current()?;
        let settings = &project.settings;
        let mut plan = project.plan();
        let before = generate::read_blueprint(&plan, settings)?;
        let (resource, versions) = self.resolve(settings, &before)?;
        if versions
            .iter()
            .all(|other| other.version != resource.version)
        {
            add_version(&mut plan, &before, &resource, &versions)?;
        }
        let blueprint = generate::plan_from_markers(&mut plan, settings)?;

        let builds = self.make != Some(false) && !self.writing.dry_run;
        let mut crds = project.plan();
        if builds {
            let applied = plan.apply()?;
            generate::plan_from_types(&mut crds, settings, &blueprint).context(
                "the CRD could not be written, so nothing was added; pass --make=false to add the \
                 types without building",
            )?;
            self.writing.apply(&crds)?;
            applied.keep();
        } else {
            self.writing.apply(&plan)?;
        }

        if self.controller == Some(true) {
            console::warning(
                "kb-rs makes webhooks, and no controllers; write one with kube's `runtime` feature",
            );
        }
        let Resource {
            group,
            version,
            kind,
            plural,
            ..
        } = &resource;
        say!(
            "{BOLD}{kind}{BOLD:#}: group {group}, version {version}, resource {plural}, {}\n",
            if resource.namespaced {
                "namespaced"
            } else {
                "cluster-scoped"
            }
        )?;
        self.writing.list(&[&plan, &crds])?;
        let others: Vec<_> = versions
            .iter()
            .map(|other| &*other.version)
            .filter(|other| *other != &**version)
            .collect();
        let needs_conversion =
            !others.is_empty() && !blueprint.converted_crds().contains(&resource.crd_name());
        let conversion = if needs_conversion {
            format!(" --conversion --spoke {}", others.join(","))
        } else {
            String::new()
        };
        self.writing.next(&[
            (
                &format!("$EDITOR {}", api::types_path(&resource)),
                "describe the resource",
            ),
            ("kb-rs generate", "write its CRD from the types"),
            (
                &format!(
                    "kb-rs create webhook --group {} --version {version} --kind {kind}{conversion}",
                    self.group.spoken()
                ),
                if needs_conversion {
                    "convert between its versions"
                } else {
                    "default and validate it"
                },
            ),
        ])
    }

    /// The new resource, and the versions that its kind has already, oldest first.
    fn resolve<'a>(
        &self,
        settings: &Settings,
        before: &'a Blueprint,
    ) -> Result<(Resource, Vec<&'a Resource>)> {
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
        Ok((resource, versions))
    }
}

fn add_version(
    plan: &mut Plan,
    before: &Blueprint,
    resource: &Resource,
    versions: &[&Resource],
) -> Result<()> {
    let (mut types, mut sample) = (api::types(resource)?, api::sample(resource)?);
    if let Some(latest) = versions.last() {
        let copy_of = |text: &str| api::next_version(text, &latest.version, &resource.version);
        types = plan
            .read(&api::types_path(latest))?
            .and_then(|text| copy_of(&text))
            .or(copy_of(&api::types(latest)?))
            .unwrap_or(types);
        sample = plan
            .read(&api::sample_path(latest))?
            .map_or(sample, |text| {
                text.replacen(&latest.object_api_version, &resource.object_api_version, 1)
            });
    }
    let mut files = vec![
        (api::types_path(resource), types),
        (api::sample_path(resource), sample),
    ];

    // A converted kind cannot have a version that nothing converts.
    let hub = before
        .conversions
        .iter()
        .find(|each| each.crd == resource.crd_name())
        .and_then(|each| versions.iter().find(|other| other.version == each.hub));
    if let Some((hub, hub_type)) = hub.and_then(|hub| Some((hub, hub.rust_type.as_ref()?))) {
        files.push((
            api::conversion_path(hub, &resource.version),
            api::conversion(hub, hub_type, &resource.version, &api::rust_type(resource)?)?,
        ));
    }
    for (index, (path, text)) in files.iter().enumerate() {
        ensure!(
            plan.read(path)?.is_none(),
            "{path} exists already; rename it, or choose another name for the resource"
        );
        if index < 2 {
            plan.write(path, text)?
        } else {
            stubs::add(plan, path, text)?
        }
    }
    dependencies::enable_custom_resources(plan)
}
