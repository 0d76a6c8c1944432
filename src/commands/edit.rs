use std::num::NonZeroU16;

use anyhow::Result;
use clap::Args;

use super::summary::Writing;
use super::{Conclusion, Switch};
use crate::console;
use crate::model::names::Label;
use crate::model::runtime::RuntimeSource;
use crate::model::settings::{Certs, Settings};
use crate::project::runtime::OldCopy;
use crate::project::{Project, generate, runtime, upgrade};

/// Change a project setting and update the files, keeping your edits
#[derive(Args)]
#[command(
    after_help = "If you edited the PROJECT file by hand, run this with no flags to apply the \
        changes.

Example:\n  kb-rs edit --certs cert-manager --helm\n  kb-rs edit --webhook-port 10250"
)]
pub struct Edit {
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    writing: Writing,
}

/// The settings that `init` takes and `edit` changes.
#[derive(Args)]
pub struct SettingFlags {
    /// Where the serving certificate comes from: self (the default in a new project), cert-manager
    /// or provided
    #[arg(long, value_name = "SOURCE")]
    certs: Option<Certs>,
    /// Add a Helm chart in charts/, and keep it up to date
    #[arg(long, switch())]
    helm: Option<bool>,
    /// The port that the API server calls (9443 in a new project)
    #[arg(long, value_name = "PORT")]
    webhook_port: Option<NonZeroU16>,
    /// The port for probes (8081 in a new project)
    #[arg(long, value_name = "PORT")]
    health_port: Option<NonZeroU16>,
    /// The port for metrics (8080 in a new project)
    #[arg(long, value_name = "PORT")]
    metrics_port: Option<NonZeroU16>,
    /// Run on the nodes' network, for control planes that cannot reach Pods
    #[arg(long, switch())]
    host_network: Option<bool>,
    /// Namespaces that webhooks on built-in kinds skip, besides the project's own
    /// (kube-system,kube-node-lease in a new project)
    #[arg(long, value_name = "NAMES", value_parser = parse_namespaces)]
    exempt_namespaces: Option<Namespaces>,
    /// Where the kb-runtime library comes from: copy (the default in a new project), registry, or a
    /// git URL
    #[arg(long, value_name = "SOURCE")]
    runtime: Option<RuntimeSource>,
}

/// Not a bare `Vec`, which clap would take for a repeated flag that cannot be empty.
#[derive(Clone)]
struct Namespaces(Vec<Label>);

fn parse_namespaces(list: &str) -> Result<Namespaces> {
    list.split_terminator(',')
        .map(|name| name.trim().parse())
        .collect::<Result<_>>()
        .map(Namespaces)
}

impl SettingFlags {
    pub fn apply(&self, mut settings: Settings) -> Settings {
        settings.certs = self.certs.unwrap_or(settings.certs);
        settings.runtime = self.runtime.clone().unwrap_or(settings.runtime);
        settings.helm = self.helm.unwrap_or(settings.helm);
        settings.ports.webhook = self.webhook_port.unwrap_or(settings.ports.webhook);
        settings.ports.health = self.health_port.unwrap_or(settings.ports.health);
        settings.ports.metrics = self.metrics_port.unwrap_or(settings.ports.metrics);
        settings.host_network = self.host_network.unwrap_or(settings.host_network);
        settings.exempt_namespaces = self
            .exempt_namespaces
            .clone()
            .map_or(settings.exempt_namespaces, |list| list.0);
        settings
    }
}

impl Edit {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find()?;
        let mut plan = project.plan();
        upgrade::ensure_not_newer(&project.settings)?;
        runtime::ensure_same_interface(&project.settings)?;
        let settings = self.settings.apply(project.settings.clone());
        runtime::plan_source(&mut plan, &settings, OldCopy::Keep)?;
        let merged = upgrade::merge_scaffold(&mut plan, &settings)?;
        generate::plan_from_markers(&mut plan, &settings)?;
        settings.warnings().into_iter().for_each(console::warning);
        self.writing.finish_merge(&plan, &merged)
    }
}
