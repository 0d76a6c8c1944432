use anyhow::Result;
use clap::Args;

use super::Conclusion;
use super::selection::{self, Selection};
use super::summary::Writing;
use crate::project::remove::Removal;
use crate::project::{Project, generate};
use crate::{console, say};

/// Remove what `create webhook` added, and generate the manifests again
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
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find_current()?;
        let settings = &project.settings;
        let mut plan = project.plan();
        let (before, faults) = generate::read_sound_part(&plan, settings)?;
        let imported = self.selection.imported()?.map(|imported| imported.resource);
        let resources: Vec<_> = self
            .selection
            .resources(settings, &before, imported.as_ref())?
            .into_iter()
            .map(|found| found.resource)
            .collect();

        let mut removal = Removal::new(&before, faults);
        for identity in self.selection.identities(&resources)? {
            removal.handler(&identity, settings);
        }
        if self.selection.converts() {
            removal.conversions(selection::hub(&resources)?, &self.selection.spoke);
        }
        let removed = removal.webhooks();
        let kept_cases = removal.plan(&mut plan, self.force)?;
        let after = generate::plan_from_markers(&mut plan, settings)?;
        self.writing.apply(&plan)?;
        for file in kept_cases {
            console::note(format!(
                "{file} was edited, so it stays; remove its cases for this webhook"
            ));
        }
        for crd in before.converted_crds().difference(&after.converted_crds()) {
            console::warning(format!(
                "nothing converts {crd} now, so Kubernetes will drop the fields that differ \
                 between its versions; remove the other versions before you deploy"
            ));
        }

        for each in removed {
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
