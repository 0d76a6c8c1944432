use anyhow::Result;
use clap::Args;

use super::Conclusion;
use super::cluster::{ClusterFlag, ConfigFlag, Stepping};
use crate::deploy::{Installed, configurations_of, plan};
use crate::project::Project;

/// Remove the project from a cluster, keeping its namespace and CRDs
#[derive(Args)]
#[command(after_help = "Example:
  kb-rs undeploy --context staging --config overlays/staging
  kb-rs undeploy --webhook validate-apps-v1-deployment")]
pub struct Undeploy {
    #[command(flatten)]
    cluster: ClusterFlag,
    #[command(flatten)]
    config: ConfigFlag,
    /// Unregister only this webhook, until the next deploy. Give its full name, or the part before
    /// the first dot
    #[arg(long, value_name = "NAME")]
    webhook: Option<String>,
    /// Delete only the project's CRDs, and with them ALL their objects
    #[arg(long, conflicts_with = "webhook")]
    only_crds: bool,
    #[command(flatten)]
    stepping: Stepping,
}

impl Undeploy {
    pub fn run(self) -> Result<Conclusion> {
        // In an outage, it must not matter whether the project is up to date or builds.
        let project = Project::find()?;
        if let Some(name) = &self.webhook {
            let release = self
                .config
                .config
                .as_ref()
                .map(|_| self.config.render(&project));
            let kubectl = self.cluster.announce()?;
            let configurations = configurations_of(&kubectl, &project.settings.project_name)?;
            let steps = plan::unregister(name, &configurations, release.transpose()?.as_ref())?;
            return (self.stepping).run(&kubectl, &steps, &Installed::default(), None);
        }
        let release = self.config.render(&project)?;
        let kubectl = self.cluster.announce()?;
        let installed = Installed::read(&kubectl, &release)?;
        let steps = if self.only_crds {
            plan::uninstall(&release, &installed)
        } else {
            plan::undeploy(
                &release,
                &installed,
                &installed.needing_conversion(&kubectl, &release)?,
            )?
        };
        self.stepping.run(&kubectl, &steps, &installed, None)
    }
}
