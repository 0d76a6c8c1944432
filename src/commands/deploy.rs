use anyhow::{Result, bail, ensure};
use clap::Args;

use super::Conclusion;
use super::cluster::{ClusterFlag, ReleaseFlags, Stepping};
use crate::deploy::{Installed, NodeAgents, lock_outs, plan, wrong_plural};
use crate::project::Project;

/// Install or upgrade the project in a cluster, without failing any webhook call
#[derive(Args)]
#[command(
    after_help = "The API server checks every step first. If it would refuse one, nothing is changed.
It needs kubectl, on PATH or in the variable KUBECTL.

Example:
  kb-rs deploy --image registry.example.com/hooks:1
  kb-rs deploy --context staging --config overlays/staging --dry-run"
)]
pub struct Deploy {
    #[command(flatten)]
    cluster: ClusterFlag,
    #[command(flatten)]
    release: ReleaseFlags,
    /// How long to wait for the new replicas
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: String,
    /// Install the CRDs, and nothing else
    #[arg(long)]
    only_crds: bool,
    /// Deploy even if a webhook could keep a node-critical DaemonSet from starting
    #[arg(long)]
    accept_lock_out: bool,
    #[command(flatten)]
    stepping: Stepping,
}

/// kubectl reads it only once the rollout has begun, so it is checked here.
fn duration(text: &str) -> Result<String> {
    let is_part = |part: &str| {
        part.strip_suffix(['h', 'm', 's'])
            .is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let is_duration = !text.is_empty() && text.split_inclusive(['h', 'm', 's']).all(is_part);
    ensure!(
        is_duration || text == "0",
        "write a duration such as 90s or 10m"
    );
    Ok(text.into())
}

impl Deploy {
    pub fn run(self) -> Result<Conclusion> {
        let (release, settings) = {
            let project = Project::find_current()?;
            (
                self.release.render(&project, !self.only_crds)?,
                project.settings,
            )
        };
        let kubectl = self.cluster.announce()?;
        let installed = Installed::read(&kubectl, &release)?;
        let steps = if self.only_crds {
            plan::install(&release, &installed)?
        } else {
            plan::deploy(&release, &installed)?
        };
        if !self.only_crds
            && let Some((cause, fix)) = wrong_plural(&kubectl, &release.configurations)?
        {
            bail!("{cause}; {fix}");
        }
        if !self.only_crds && !self.accept_lock_out {
            let agents = NodeAgents::read(&kubectl, &release)?;
            if let Some(danger) = lock_outs(&release, &agents, &settings.exempt_namespaces)? {
                bail!("{danger}");
            }
        }
        (self.stepping).run(
            &kubectl,
            &steps,
            &installed,
            Some((&release, &self.timeout)),
        )
    }
}
