use anyhow::Result;
use clap::Args;

use super::Conclusion;
use super::cluster::ReleaseFlags;
use crate::project::Project;
use crate::{say, yaml};

const INSTALL: &str = "dist/install.yaml";
/// Apart from the rest, so that deleting the rest does not delete every custom resource.
const CRDS: &str = "dist/crds.yaml";

/// Write the project's manifests to dist/install.yaml, and its CRDs to dist/crds.yaml
#[derive(Args)]
#[command(after_help = "Example:\n  kb-rs build-installer --image registry.example.com/hooks:1")]
pub struct BuildInstaller {
    #[command(flatten)]
    release: ReleaseFlags,
}

impl BuildInstaller {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find_current()?;
        let release = self.release.render(&project, true)?;
        let (mut plan, definitions) = (project.plan(), release.definitions());
        plan.write(INSTALL, yaml::write_all(release.installation())?)?;
        let files = if definitions.is_empty() {
            plan.remove(CRDS)?;
            format!("-f {INSTALL}")
        } else {
            plan.write(CRDS, yaml::write_all(definitions)?)?;
            format!("-f {CRDS} -f {INSTALL}")
        };
        plan.apply()?.keep();
        say!("Install with: kubectl apply --server-side {files}")?;
        Ok(Conclusion::Done)
    }
}
