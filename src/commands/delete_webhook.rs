use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;

use super::Outcome;
use super::selection::{self, Selection};
use super::summary::Writing;
use crate::model::names::Version;
use crate::project::{Project, generate, stubs};
use crate::{console, say};

/// Remove what `create webhook` added, then generate
#[derive(Args)]
#[command(
    after_help = "Example:\n  kb-rs delete webhook --group apps --kind Deployment --defaulting\n  \
                  kb-rs delete webhook --workloads --name images --force"
)]
pub struct DeleteWebhook {
    #[command(flatten)]
    selection: Selection,
    /// Delete a handler even if you edited it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    writing: Writing,
}

impl DeleteWebhook {
    pub fn run(self) -> Result<Outcome> {
        let project = Project::find_current()?;
        let settings = &project.settings;
        let mut plan = project.plan();
        let before = generate::read_blueprint(&plan, settings)?;
        let imported = self.selection.imported()?.map(|imported| imported.resource);
        let resources: Vec<_> = self
            .selection
            .resources(settings, &before, imported.as_ref())?
            .into_iter()
            .map(|found| found.resource)
            .collect();

        // Each function to delete, as its file and its path.
        let mut doomed = BTreeSet::<(&String, &Vec<String>)>::new();
        for identity in self.selection.identities(&resources)? {
            let (file, name) = (identity.file(), identity.webhook_name(settings));
            let candidates = before
                .registrations
                .iter()
                .filter(|each| each.phase == identity.phase);
            let by_name: Vec<_> = candidates
                .clone()
                .filter(|each| each.webhook.name == name)
                .collect();
            let chosen: Vec<_> = if by_name.is_empty() {
                candidates
                    .filter(|each| each.place.file == file)
                    .take(1)
                    .collect()
            } else {
                by_name
            };
            doomed.extend(
                chosen
                    .into_iter()
                    .map(|each| (&each.place.file, &each.handler)),
            );
        }
        if self.selection.converts() {
            let crd = selection::hub(&resources)?.crd_name();
            let is_named = |version: &Version| {
                self.selection.spoke.is_empty()
                    || self
                        .selection
                        .spoke
                        .iter()
                        .any(|spoke| spoke.version == *version)
            };
            doomed.extend(
                before
                    .conversions
                    .iter()
                    .filter(|each| each.crd == crd && is_named(&each.spoke))
                    .map(|each| (&each.place.file, &each.function)),
            );
        }
        ensure!(
            !doomed.is_empty(),
            "this project has no such webhook; `kb-rs list` shows those that it has, and a \
             handler made with --name needs it here too"
        );

        let functions = before
            .registrations
            .iter()
            .map(|each| (&each.place.file, &each.handler))
            .chain(
                before
                    .conversions
                    .iter()
                    .map(|each| (&each.place.file, &each.function)),
            );
        let mut spared = functions.filter(|function| !doomed.contains(function));
        if let Some((file, function)) =
            spared.find(|(file, _)| doomed.iter().any(|(doomed, _)| doomed == file))
        {
            anyhow::bail!(
                "{file} also holds `{}`; delete the handler by hand, then run `kb-rs generate`",
                function.join("::")
            );
        }
        for (file, _) in &doomed {
            ensure!(
                self.force || stubs::is_untouched(&plan, file)?,
                "{file} was edited since it was scaffolded; pass --force to delete it anyway"
            );
            stubs::remove(&mut plan, file)?;
        }
        let after = generate::plan_from_markers(&mut plan, settings)?;
        self.writing.apply(&plan)?;
        for crd in before.converted_crds().difference(&after.converted_crds()) {
            console::warning(format!(
                "nothing converts {crd} now, so Kubernetes will drop whatever its versions spell differently; remove the other versions before you deploy"
            ));
        }

        for each in before
            .registrations
            .iter()
            .filter(|each| doomed.contains(&(&each.place.file, &each.handler)))
        {
            say!(
                "Removing {} {}, at {}",
                each.phase,
                each.webhook.name,
                each.path
            )?;
        }
        self.writing.list(&[&plan])?;
        self.writing.next(&[(
            "make docker-build docker-push deploy",
            "unregister it from the cluster",
        )])
    }
}
