use anyhow::{Context, Result};
use clap::Args;

use super::Conclusion;
use super::summary::{Writing, show_diff};
use crate::markers::MODULE_LISTS;
use crate::project::{Project, generate, policy};
use crate::{console, say};

/// Generate the manifests and the server's routes from the markers
#[derive(Args)]
#[command(
    after_help = "If the project has its own APIs, this also builds it, to write the CRDs from \
        the Rust types.

Example:\n  kb-rs generate\n  kb-rs generate --check"
)]
pub struct Generate {
    /// Change nothing. Show the files that are out of date, and exit with status 1 if there are any
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Generate {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find_current()?;
        let mut plan = project.plan();
        let blueprint = generate::plan_from_markers(&mut plan, &project.settings)?;

        if self.check || self.writing.dry_run {
            // With stale routes or features the project may not build, and the answer is known already.
            if !MODULE_LISTS
                .iter()
                .chain(&["Cargo.toml"])
                .any(|path| plan.changes().contains_key(*path))
            {
                generate::plan_from_types(&mut plan, &project.settings, &blueprint)?;
            }
            show_diff(&plan)?;
            if !self.check {
                return self.writing.list(&[&plan]).map(|()| Conclusion::Done);
            }
            if plan.changes().is_empty() {
                policy::check_all(&project.root, &blueprint)?;
                say!("The generated files are fresh.")?;
                return Ok(Conclusion::Done);
            }
            console::error(&anyhow::anyhow!(
                "stale: {}; run `kb-rs generate`",
                generate::changed_paths(&plan)
            ));
            return Ok(Conclusion::No);
        }

        self.writing.apply(&plan)?;
        let mut crds = project.plan();
        generate::plan_from_types(&mut crds, &project.settings, &blueprint).context(
            "the routes and webhook manifests are fresh, but the CRDs could not be written",
        )?;
        self.writing.apply(&crds)?;
        policy::check_all(&project.root, &blueprint)?;
        let count = console::counted(blueprint.registrations.len(), "webhook");
        say!("Read {count}; `kb-rs list` shows the details.\n")?;
        self.writing.list(&[&plan, &crds])?;
        if plan.changes().is_empty() && crds.changes().is_empty() {
            Ok(Conclusion::Done)
        } else {
            self.writing
                .next(&[("make test deploy", "check the changes, and roll them out")])
        }
    }
}
