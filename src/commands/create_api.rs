use anyhow::{Context, Result, ensure};
use clap::Args;

use super::summary::Writing;
use super::{Conclusion, Switch};
use crate::console::{self, BOLD};
use crate::model::catalogue::Resource;
use crate::model::names::{Group, Kind, Plural, Version};
use crate::project::add::{NewApi, Versions};
use crate::project::{Project, generate};
use crate::say;
use crate::scaffold::api;

/// Add a custom resource: its Rust types, its CRD and a sample
#[derive(Args)]
#[command(
    after_help = "A new version of an existing kind starts as a copy of the previous version.

Example:\n  kb-rs create api --group shop --version v1 --kind Widget"
)]
pub struct CreateApi {
    /// The API group; the project's domain is added to it
    #[arg(long)]
    group: Group,
    /// The API version
    #[arg(long, default_value = "v1")]
    version: Version,
    /// The kind, such as Widget
    #[arg(long)]
    kind: Kind,
    /// The resource's name [default: the kind's English plural]
    #[arg(long)]
    plural: Option<Plural>,
    /// Whether objects live in namespaces [default: true]
    #[arg(long, switch())]
    namespaced: Option<bool>,
    /// Build the project now to write the CRD. If false, run `kb-rs generate` later [default: true]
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
    pub fn run(self) -> Result<Conclusion> {
        ensure!(
            self.resource != Some(false),
            "without a resource there is nothing to make, as kb-rs makes no controllers; for a kind that exists, go straight to `kb-rs create webhook`"
        );
        let project = Project::find_current()?;
        let settings = &project.settings;
        let mut plan = project.plan();
        let before = generate::read_blueprint(&plan, settings)?;
        let wanted = NewApi {
            group: self.group.clone(),
            version: self.version,
            kind: self.kind,
            plural: self.plural,
            namespaced: self.namespaced,
        };
        let versions = wanted.resolve(settings, &before)?;
        versions.add(&mut plan, &before)?;
        let Versions {
            new: resource,
            existing,
        } = versions;
        let blueprint = generate::plan_from_markers(&mut plan, settings)?;

        let builds = self.make != Some(false) && !self.writing.dry_run;
        let mut crds = project.plan();
        if builds {
            let mut applied = plan.apply()?;
            generate::plan_from_types(&mut crds, settings, &blueprint).context(
                "the CRD could not be written, so nothing was added; pass --make=false to add the \
                 types without building",
            )?;
            applied.add(&crds)?;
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
        let others: Vec<_> = existing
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
}
