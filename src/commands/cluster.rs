//! What the commands that reach a cluster share: choosing it and the release, and taking steps.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::Conclusion;
use crate::console::{BOLD, printable};
use crate::deploy::{self, Image, Installed, Kubectl, Release, Step};
use crate::model::settings::Certs;
use crate::plan::MAX_FILE_SIZE;
use crate::project::{Project, cargo, generate};
use crate::{say, text};

#[derive(Args)]
pub struct ClusterFlag {
    /// The kubeconfig context of the cluster [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ClusterFlag {
    pub fn kubectl(&self) -> Result<Kubectl> {
        Kubectl::new(self.context.clone())
    }

    /// As [`Self::kubectl`], and says which cluster that is.
    pub fn announce(&self) -> Result<Kubectl> {
        let kubectl = self.kubectl()?;
        say!("{BOLD}Cluster:{BOLD:#} {}", printable(&kubectl.to_string()))?;
        Ok(kubectl)
    }
}

#[derive(Args)]
pub struct ConfigFlag {
    /// The kustomization: config/default, or your overlay of it [default: config/default]
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn render(&self, project: &Project) -> Result<Release> {
        // A path is taken from the working folder if it is there, and otherwise from the project's.
        let given = (self.config.as_ref())
            .map(|path| dunce::canonicalize(path).unwrap_or_else(|_| path.clone()));
        let config = given.unwrap_or_else(|| "config/default".into());
        let config = config.strip_prefix(&project.root).unwrap_or(&config);
        Release::render(&project.root, &project.settings.project_name, config)
    }
}

#[derive(Args)]
pub struct ReleaseFlags {
    /// The server's image [default: the image in the kustomization]
    #[arg(long)]
    image: Option<Image>,
    #[command(flatten)]
    config: ConfigFlag,
    /// With `--certs provided`, the PEM file of the CA that signed the serving certificate
    #[arg(long, value_name = "FILE")]
    ca_bundle: Option<PathBuf>,
}

impl ReleaseFlags {
    /// Regenerates what is stale, and renders. Without the webhooks, only a conversion needs a CA.
    pub fn render(&self, project: &Project, has_webhooks: bool) -> Result<Release> {
        let blueprint = generate::refresh_all(project)?;
        let unported = Vec::from_iter(blueprint.unported.iter().map(ToString::to_string));
        ensure!(
            unported.is_empty(),
            "code is still to be ported from Go, at {}; port it, and delete its `+kb-rs:unported` \
             marker",
            unported.join(", ")
        );
        let mut release = self.config.render(project)?;
        let file = release.policy_file()?.unwrap_or_default();
        release.relax(
            &blueprint,
            &file.check(&blueprint, || cargo::build(&project.root))?,
        )?;
        if let Some(image) = &self.image {
            release.set_image(image);
        }
        if project.settings.certs == Certs::Provided && (has_webhooks || release.converts()) {
            let path = self.ca_bundle.as_ref().context(
                "this project's certificate is provided by you; set CA_BUNDLE, or --ca-bundle, to \
                 the PEM file of the CA that signed it",
            )?;
            (release.set_ca_bundle(&text::read(path, MAX_FILE_SIZE)?))
                .with_context(|| format!("cannot use {}", path.display()))?;
        }
        Ok(release)
    }
}

#[derive(Args)]
pub struct Stepping {
    /// Check and show the steps, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Stepping {
    /// Has the API server check all `steps`, then takes them. `rollout` is as for [`deploy::take`].
    pub fn run(
        &self,
        kubectl: &Kubectl,
        steps: &[Step],
        installed: &Installed,
        rollout: Option<(&Release, &str)>,
    ) -> Result<Conclusion> {
        deploy::check(kubectl, steps, installed)?;
        for (number, step) in (1..).zip(steps) {
            if self.dry_run {
                say!("{number:>2}. {step}")?;
                continue;
            }
            say!("{BOLD}{number:>2}. {}{BOLD:#}", step.purpose)?;
            deploy::take(kubectl, step, rollout).with_context(|| {
                format!(
                    "stopped at step {number} of {}, and it is safe to run this again",
                    steps.len()
                )
            })?;
        }
        match steps {
            [] => say!("Nothing to do.")?,
            _ if self.dry_run => {
                say!("The API server accepts these steps. None was taken (dry run).")?
            }
            _ => say!("Done.")?,
        }
        Ok(Conclusion::Done)
    }
}
