use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::selection::{self, Selection};
use super::summary::{Writing, warn_of_leftovers};
use super::{Outcome, Switch, create_conversion, list};
use crate::console::{self, BOLD};
use crate::model::blueprint::{Blueprint, CustomKind, Registration};
use crate::model::catalogue::{BUILT_IN, Resource};
use crate::model::lookup::Found;
use crate::model::names::WebhookPath;
use crate::model::rule::Operation;
use crate::model::rust::TypePath;
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Stub, Subject};
use crate::model::webhook::{Enforcement, FailurePolicy, Phase};
use crate::plan::{Merged, Plan};
use crate::project::{Project, dependencies, generate, stubs, upgrade};
use crate::scaffold::imported::Imported;
use crate::{say, scaffold};

/// Add handlers with their markers and tests, then generate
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
    /// Which requests to see: create, update, delete, connect [default: the resource's, without delete]
    #[arg(long, value_delimiter = ',', conflicts_with = "workloads")]
    verbs: Vec<Operation>,
    /// When a call fails, refuse the request (fail) or let it through (ignore) [default: fail]
    #[arg(long, value_name = "POLICY")]
    failure_policy: Option<FailurePolicy>,
    /// Whether the validator's denials refuse the request (deny) or only warn [default: deny]
    #[arg(long, value_name = "deny|warn")]
    enforcement: Option<Enforcement>,
    /// Serve the mutating handler here [default: /mutate-GROUP-VERSION-KIND]
    #[arg(long, value_name = "PATH")]
    defaulting_path: Option<WebhookPath>,
    /// Serve the validating handler here [default: /validate-GROUP-VERSION-KIND]
    #[arg(long, value_name = "PATH")]
    validation_path: Option<WebhookPath>,
    /// Decode objects into a type that you have, such as operator::v1::Widget
    #[arg(long = "type", value_name = "PATH", conflicts_with = "workloads")]
    rust_type: Option<TypePath>,
    /// Replace files that exist already with new stubs, discarding your code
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
    pub fn run(self) -> Result<Outcome> {
        let project = Project::find_current()?;
        let mut settings = project.settings.clone();
        let mut plan = project.plan();
        let before = generate::read_blueprint(&plan, &settings)?;

        let found = self.find_resources(&mut plan, &settings, &before)?;
        let merged = self.add_dependency(&mut plan, &mut settings)?;
        let resources: Vec<_> = found.iter().map(|found| found.resource.clone()).collect();
        let identities = self.selection.identities(&resources)?;
        self.refuse_unused_flags(&identities)?;
        let mut files = Vec::new();
        for identity in &identities {
            files.push(self.add_handler(&mut plan, &settings, &before, identity)?);
        }
        if self.selection.converts() {
            files.extend(create_conversion::add(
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
        if warn_of_leftovers(&merged) == Outcome::No {
            return Ok(Outcome::No);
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

    /// Resolves each kind, planning the types of an imported CRD.
    fn find_resources(
        &self,
        plan: &mut Plan,
        settings: &Settings,
        before: &Blueprint,
    ) -> Result<Vec<Found>> {
        let mut imported = self.selection.imported()?;
        if let Some(imported) = imported.as_mut().filter(|_| self.rust_type.is_none()) {
            add_types(plan, before, imported)?;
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

    /// Makes `--type`'s crate a dependency, and widens the image's build context to hold it.
    fn add_dependency(&self, plan: &mut Plan, settings: &mut Settings) -> Result<Merged> {
        let name = self
            .rust_type
            .as_ref()
            .map(TypePath::root)
            .filter(|name| *name != "crate");
        let Some(source) = name
            .map(|name| dependencies::add_neighbour(plan, name))
            .transpose()?
            .flatten()
        else {
            return Ok(Merged::default());
        };
        let context = plan
            .root()
            .ancestors()
            .find(|folder| source.starts_with(folder))
            .context("the library is on another drive")?;
        let path = plan
            .root()
            .strip_prefix(context)?
            .to_string_lossy()
            .replace('\\', "/");
        if path.len()
            > settings
                .image_context_path
                .as_ref()
                .map_or(0, |current| current.len())
        {
            settings.image_context_path = Some(path.parse()?);
        }
        upgrade::merge_scaffold(plan, settings)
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
        Ok(())
    }

    fn path_flag(&self, phase: Phase) -> Option<&WebhookPath> {
        if phase == Phase::Mutating {
            self.defaulting_path.as_ref()
        } else {
            self.validation_path.as_ref()
        }
    }

    /// Plans the handler unless it exists, and gives its file either way.
    fn add_handler(
        &self,
        plan: &mut Plan,
        settings: &Settings,
        before: &Blueprint,
        identity: &Identity,
    ) -> Result<String> {
        let (file, name) = (identity.file(), identity.webhook_name(settings));
        let stub = Stub {
            path: self
                .path_flag(identity.phase)
                .cloned()
                .map_or_else(|| identity.default_path(), Ok)?,
            rules: identity.rules(&self.verbs)?,
            failure_policy: identity.failure_policy(self.failure_policy)?,
            enforcement: self
                .enforcement
                .filter(|_| identity.phase == Phase::Validating)
                .unwrap_or(Enforcement::Deny),
            identity: identity.clone(),
        };
        let existing: Vec<_> = before
            .registrations
            .iter()
            .filter(|each| {
                each.phase == identity.phase
                    && (each.place.file == file || each.webhook.name == name)
            })
            .collect();
        match existing.first() {
            Some(first) if !self.force || first.place.file != file => {
                let difference = self.difference(&stub, &existing);
                ensure!(
                    difference.is_none(),
                    "{} has a handler of this name with {}; edit its marker, or pass --name to \
                     add another",
                    first.place,
                    difference.unwrap_or_default()
                );
                return Ok(first.place.file.clone());
            }
            None => ensure!(
                self.force || plan.read(&file)?.is_none(),
                "{file} exists already; pass --name to add a handler beside it, or --force to \
                 overwrite it"
            ),
            Some(_) => {}
        }
        let sample = Some(scaffold::api::sample_path(identity.resources()[0]))
            .filter(|path| plan.read(path).is_ok_and(|text| text.is_some()));
        stubs::add(
            plan,
            &file,
            &scaffold::handler::render(&stub, settings, sample.as_deref())?,
        )?;
        Ok(file)
    }

    /// How the flags that were given disagree with the handler that is there already.
    fn difference(&self, stub: &Stub, existing: &[&Registration]) -> Option<&'static str> {
        let rules = || existing.iter().flat_map(|each| &each.webhook.rules);
        let first = existing[0];
        if !stub
            .identity
            .resources()
            .iter()
            .all(|resource| rules().any(|rule| rule.names(resource)))
            && !matches!(stub.identity.subject, Subject::Workloads)
        {
            Some("other resources")
        } else if !self.verbs.is_empty() && !rules().eq(&stub.rules) {
            Some("other verbs")
        } else if self.path_flag(first.phase).is_some() && *stub.path != first.path {
            Some("another path")
        } else if self.enforcement.is_some() && stub.enforcement != first.enforcement {
            Some("another enforcement")
        } else if self.failure_policy.is_some()
            && first.enforcement == Enforcement::Deny
            && self.failure_policy != first.webhook.failure_policy
        {
            Some("another failure policy")
        } else {
            None
        }
    }
}

/// Plans the types of an imported CRD, unless the project has some that it made or edited itself.
fn add_types(plan: &mut Plan, before: &Blueprint, imported: &Imported) -> Result<()> {
    let path = scaffold::api::types_path(&imported.resource);
    let is_it = |kind: &CustomKind| {
        kind.resource.crd_name() == imported.resource.crd_name()
            && kind.resource.version == imported.resource.version
    };
    let is_declared = before.kinds.iter().any(is_it);
    match plan.read(&path)? {
        None if is_declared => {}
        Some(_) if !stubs::is_untouched(plan, &path)? => {
            ensure!(
                is_declared,
                "the CRD's types would overwrite {path}; rename that file"
            );
            console::warning(format!(
                "{path} was edited, so it does not follow the CRD; delete it to have it made again"
            ));
        }
        _ => stubs::add(plan, &path, &imported.types()?)?,
    }
    Ok(())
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
    let validated = || {
        blueprint
            .registrations
            .iter()
            .filter(|each| each.phase == Phase::Validating)
            .flat_map(|each| &each.webhook.rules)
    };
    for identity in identities
        .iter()
        .filter(|identity| identity.phase == Phase::Validating)
    {
        let Subject::One(main) = &identity.subject else {
            continue;
        };
        let siblings = BUILT_IN.iter().filter(|other| {
            main.subresource.is_none()
                && other.is(&main.group, &main.plural)
                && other.version == main.version
        });
        for sibling in siblings.filter(|sibling| !validated().any(|rule| rule.names(sibling))) {
            match sibling.subresource.as_deref() {
                Some("ephemeralcontainers") => console::note(
                    "`kubectl debug` adds containers unseen by this validator; cover that with \
                     --subresource ephemeralcontainers, or use --workloads",
                ),
                Some("scale") => console::note(
                    "`kubectl scale` changes replicas unseen by this validator; cover that with \
                     --subresource scale",
                ),
                _ => {}
            }
        }
    }
}
