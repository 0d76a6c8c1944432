use anyhow::{Result, bail, ensure};
use clap::Args;

use super::selection::{self, Selection};
use super::summary::{Writing, warn_of_leftovers};
use super::{Conclusion, Switch, list};
use crate::console::{self, BOLD};
use crate::model::blueprint::Blueprint;
use crate::model::catalogue::Resource;
use crate::model::lookup::Found;
use crate::model::names::{Label, WebhookPath};
use crate::model::rule::Operation;
use crate::model::rust::TypePath;
use crate::model::settings::Settings;
use crate::model::stub::Identity;
use crate::model::webhook::{Enforcement, FailurePolicy, Phase};
use crate::plan::{Merged, Plan};
use crate::project::add::{self, HandlerChoices};
use crate::project::{Project, generate};
use crate::{say, scaffold};

/// Add handlers with their markers and tests, and generate the manifests
#[derive(Args)]
#[command(after_help = "Example:
  kb-rs create webhook --group apps --kind Deployment
  kb-rs create webhook --group core --kind Pod --subresource exec --programmatic-validation
  kb-rs create webhook --workloads --name images --programmatic-validation --enforcement warn
  kb-rs create webhook --crd certificates.yaml
  kb-rs create webhook --group shop --version v2 --kind Widget --conversion --spoke v1")]
pub struct CreateWebhook {
    #[command(flatten)]
    selection: Selection,
    /// Which requests the handlers get: create, update, delete, connect [default: depends on the
    /// resource, and never includes delete]
    #[arg(long, value_delimiter = ',', conflicts_with = "workloads")]
    verbs: Vec<Operation>,
    /// When a call fails, refuse the request (fail) or let it through (ignore) [default: fail]
    #[arg(long, value_name = "POLICY")]
    failure_policy: Option<FailurePolicy>,
    /// Whether the validator's denials refuse the request (deny) or only warn [default: deny]
    #[arg(long, value_name = "deny|warn")]
    enforcement: Option<Enforcement>,
    /// Add the handler to this bundle. The API server makes one call for all handlers in a bundle
    #[arg(long, value_name = "NAME")]
    bundle: Option<Label>,
    /// The URL path of the mutating handler [default: /mutate-GROUP-VERSION-KIND]
    #[arg(long, value_name = "PATH")]
    defaulting_path: Option<WebhookPath>,
    /// The URL path of the validating handler [default: /validate-GROUP-VERSION-KIND]
    #[arg(long, value_name = "PATH")]
    validation_path: Option<WebhookPath>,
    /// Decode objects into this existing Rust type, such as operator::v1::Widget
    #[arg(long = "type", value_name = "PATH", conflicts_with = "workloads")]
    rust_type: Option<TypePath>,
    /// Overwrite existing files with new stubs. Your code in them is lost
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    writing: Writing,
    // kubebuilder's flags for Go, accepted so that its users' scripts carry over.
    #[arg(long, hide = true)]
    external_api_path: Option<String>,
    #[arg(long, hide = true)]
    external_api_module: Option<String>,
    #[arg(long, hide = true, switch())]
    make: Option<bool>,
}

impl CreateWebhook {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find_current()?;
        let mut settings = project.settings.clone();
        let mut plan = project.plan();
        let before = generate::read_blueprint(&plan, &settings)?;

        let found = self.find_resources(&mut plan, &settings, &before)?;
        let merged = match &self.rust_type {
            Some(rust_type) => add::library_of(&mut plan, &mut settings, rust_type)?,
            None => Merged::default(),
        };
        let resources: Vec<_> = found.iter().map(|found| found.resource.clone()).collect();
        let identities = self.selection.identities(&resources)?;
        self.refuse_unused_flags(&identities)?;
        let mut files = Vec::new();
        for identity in &identities {
            let choices = self.choices(identity.phase);
            files.push(choices.add(&mut plan, &settings, &before, identity)?);
        }
        if self.selection.converts() {
            files.extend(add::conversions(
                &mut plan,
                &before,
                selection::hub(&resources)?,
                &self.selection.spoke,
                self.force,
            )?);
        }
        let blueprint = generate::plan_from_markers(&mut plan, &settings)?;
        self.writing.apply(&plan)?;

        found.iter().try_for_each(describe_resource)?;
        blueprint
            .registrations
            .iter()
            .filter(|each| files.contains(&each.place.file))
            .try_for_each(list::describe)?;
        blueprint
            .conversions
            .iter()
            .filter(|each| files.contains(&each.place.file))
            .try_for_each(list::describe_conversion)?;
        self.writing.list(&[&plan])?;
        note_gaps(&identities, &blueprint);
        if warn_of_leftovers(&merged) == Conclusion::No {
            return Ok(Conclusion::No);
        }
        let edits: Vec<_> = files.iter().map(|file| format!("$EDITOR {file}")).collect();
        let mut steps: Vec<_> = edits
            .iter()
            .map(|edit| (edit.as_str(), "write your rule at the TODO"))
            .collect();
        steps.push(if identities.is_empty() {
            ("make test", "check that no conversion loses data")
        } else {
            (
                "kb-rs try -f manifest.yaml",
                "see what it does, with no cluster",
            )
        });
        self.writing.next(&steps)
    }

    /// Resolves each kind, planning the copy and the types of an imported CRD.
    fn find_resources(
        &self,
        plan: &mut Plan,
        settings: &Settings,
        before: &Blueprint,
    ) -> Result<Vec<Found>> {
        let mut imported = self.selection.imported()?;
        if let Some(imported) = &imported {
            add::imported_crd(plan, before, imported)?;
        }
        if let Some(imported) = imported.as_mut().filter(|_| self.rust_type.is_none()) {
            imported.is_converted =
                (before.converted_crds()).contains(&imported.resource.crd_name());
            add::imported_types(plan, before, imported)?;
            imported.resource.rust_type = Some(scaffold::api::rust_type(&imported.resource)?);
        }
        let mut found = self.selection.resources(
            settings,
            before,
            imported.as_ref().map(|imported| &imported.resource),
        )?;
        match (&mut found[..], &self.rust_type) {
            (_, None) => {}
            ([one], rust_type) => one.resource.rust_type.clone_from(rust_type),
            _ => bail!(
                "--type is for one kind; leave it out, and change the handler's type to one that \
                 fits them all"
            ),
        }
        Ok(found)
    }

    fn refuse_unused_flags(&self, identities: &[Identity]) -> Result<()> {
        let makes = |phase| identities.iter().any(|identity| identity.phase == phase);
        ensure!(
            self.defaulting_path.is_none() || makes(Phase::Mutating),
            "--defaulting-path is for a mutating handler; add --defaulting"
        );
        ensure!(
            self.validation_path.is_none() || makes(Phase::Validating),
            "--validation-path is for a validating handler; add --programmatic-validation"
        );
        ensure!(
            self.enforcement.is_none() || makes(Phase::Validating),
            "--enforcement is for a validating handler; add --programmatic-validation"
        );
        ensure!(
            (self.verbs.is_empty() && self.failure_policy.is_none()) || !identities.is_empty(),
            "a conversion has no verbs or failure policy; leave those flags out"
        );
        ensure!(
            self.bundle.is_none() || !identities.is_empty(),
            "a conversion cannot be in a bundle; leave --bundle out"
        );
        Ok(())
    }

    fn choices(&self, phase: Phase) -> HandlerChoices {
        let (path, enforcement) = match phase {
            Phase::Mutating => (&self.defaulting_path, None),
            Phase::Validating => (&self.validation_path, self.enforcement),
        };
        HandlerChoices {
            path: path.clone(),
            verbs: self.verbs.clone(),
            failure_policy: self.failure_policy,
            enforcement,
            bundle: self.bundle.clone(),
            force: self.force,
        }
    }
}

fn describe_resource(found: &Found) -> Result<()> {
    let Resource {
        kind,
        group,
        version,
        ..
    } = &found.resource;
    let guess = if found.plural_is_guessed {
        " (a guess; if `kubectl api-resources` shows another, fix the markers)"
    } else {
        ""
    };
    let group = if group.is_empty() {
        "core (\"\")"
    } else {
        group
    };
    Ok(say!(
        "{BOLD}{kind}{BOLD:#}: group {group}, version {version}, resource {}{guess}\n",
        found.resource.name()
    )?)
}

/// Points out the subresources through which a new validator's rule can be passed by.
fn note_gaps(identities: &[Identity], blueprint: &Blueprint) {
    for subresource in identities
        .iter()
        .flat_map(|it| it.unvalidated_subresources(blueprint))
    {
        match subresource {
            "ephemeralcontainers" => console::note(
                "`kubectl debug` adds containers without calling this validator; add a handler \
                 with --subresource ephemeralcontainers, or use --workloads",
            ),
            "resize" => console::note(
                "`kubectl patch --subresource resize` changes a Pod's CPU and memory without \
                 calling this validator; add a handler with --subresource resize, or use \
                 --workloads",
            ),
            "scale" => console::note(
                "`kubectl scale` changes replicas without calling this validator; add a handler \
                 with --subresource scale",
            ),
            _ => {}
        }
    }
}
