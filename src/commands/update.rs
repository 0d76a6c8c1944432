use anyhow::Result;
use clap::Args;

use super::Conclusion;
use super::summary::Writing;
use crate::model::settings::{FORMAT_VERSION, Settings};
use crate::project::runtime::OldCopy;
use crate::project::{Project, generate, migrate, runtime, upgrade};

/// Upgrade the project to this version of kb-rs, keeping your edits
#[derive(Args)]
#[command(
    after_help = "Handlers and API types are never touched, and a file that you deleted stays \
                  deleted. Where your edit and a new template conflict, the file gets git's \
                  conflict markers and the exit status is 1.

Example:\n  kb-rs update --dry-run\n  kb-rs update"
)]
pub struct Update {
    /// Replace kb-runtime/ even if it was edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Update {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find()?;
        upgrade::ensure_not_newer(&project.settings)?;
        let settings = Settings {
            format_version: FORMAT_VERSION,
            cli_version: crate::VERSION.parse()?,
            ..project.settings.clone()
        };
        let mut plan = project.plan();
        migrate::plan(&mut plan, &project.settings)?;
        let old = if self.force {
            OldCopy::Overwrite
        } else {
            OldCopy::Refresh
        };
        runtime::plan_source(&mut plan, &settings, old)?;
        let merged = upgrade::merge_scaffold(&mut plan, &settings)?;
        generate::plan_from_markers(&mut plan, &settings)?;
        self.writing.finish_merge(&plan, &merged)
    }
}
