use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::Conclusion;
use super::cluster::ClusterFlag;
use super::webhooks::WebhookFlags;
use crate::model::names::Label;
use crate::project::policy::PolicyFile;
use crate::shared::policy::{self, Policy, Until};
use crate::simulate::{Kinds, Live, audit::audit};
use crate::{console, say, yaml};

const DEFAULT_TERM: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Find the objects in a cluster that the rules would refuse
#[derive(Args)]
#[command(
    after_help = "It never changes the cluster. The webhooks run on this machine, so they need \
        not be deployed.

Example:
  kb-rs audit --context production --policy overlays/production/policy.yaml
  kb-rs audit --server ./hooks -n shop -o json
  kb-rs audit --write-exceptions exceptions.yaml --until 2027-03-01

Exit status: 0 nothing is found; 1 something breaks a rule or is blocked; 2 something could not be
listed or checked, or an error."
)]
pub struct Audit {
    #[command(flatten)]
    cluster: ClusterFlag,
    #[command(flatten)]
    webhooks: WebhookFlags,
    /// Only the objects in this namespace [default: the whole cluster]
    #[arg(short, long)]
    namespace: Option<Label>,
    /// Write an exception for each finding to this new file
    #[arg(long, value_name = "FILE")]
    write_exceptions: Option<PathBuf>,
    /// The last day of those exceptions [default: in 30 days]
    #[arg(long, value_name = "DAY", requires = "write_exceptions", value_parser = parse_day)]
    until: Option<Until>,
    /// How many objects to list at a time
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    chunk_size: u32,
    /// The output format
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A report
    Text,
    /// For scripts
    Json,
}

fn parse_day(text: &str) -> Result<Until> {
    let until: Until = serde_json::from_value(text.into())?;
    ensure!(
        SystemTime::now() < until.end,
        "that day is in the past; give a later one"
    );
    Ok(until)
}

/// The policy with no modes and no exceptions.
fn settings_alone(file: &PolicyFile, policy: &Policy) -> Result<PolicyFile> {
    let documents: Vec<Value> = serde_json::from_slice(policy.json())?;
    let settings = documents.iter().find_map(|it| it.get("settings"));
    Ok(PolicyFile {
        name: file.name.clone(),
        text: yaml::write(&json!({"settings": settings}))?,
    })
}

impl Audit {
    pub fn run(self) -> Result<Conclusion> {
        if let Some(path) = &self.write_exceptions {
            // It might be the policy itself.
            ensure!(
                !path.exists(),
                "{} exists; give --write-exceptions a new file",
                path.display()
            );
        }
        let built = self.webhooks.build()?;
        let file = self.webhooks.policy(&built)?;
        let in_force = built.under(&file)?;
        let strict = built.under(&settings_alone(&file, &in_force.policy)?)?;
        let kinds = Kinds::new(&strict.blueprint, &built.crds, &[])?;

        let kubectl = match self.output {
            Format::Text => self.cluster.announce()?,
            Format::Json => self.cluster.kubectl()?,
        };
        let cluster = kubectl.to_string();
        let live = Live::new(self.chunk_size, move |path| kubectl.get_raw(path));
        let report = audit(&live, self.namespace.as_deref(), &kinds, &strict, &in_force)?;
        match self.output {
            Format::Text => say!("{report}")?,
            Format::Json => {
                let mut json = report.as_json();
                json["cluster"] = cluster.into();
                say!("{json:#}")?;
            }
        }
        if let Some(path) = &self.write_exceptions {
            let in_a_month =
                humantime::format_rfc3339(SystemTime::now() + DEFAULT_TERM).to_string();
            let until = self
                .until
                .map_or_else(|| parse_day(&in_a_month[..10]), Ok)?;
            write_exceptions(path, &report.exceptions(&until))?;
            if !report.is_complete() {
                console::warning("the audit is incomplete, so more exceptions may be needed");
            }
        }
        Ok(if !report.is_complete() {
            Conclusion::Status(2)
        } else if report.is_clean() {
            Conclusion::Done
        } else {
            Conclusion::No
        })
    }
}

fn write_exceptions(path: &Path, exceptions: &[Value]) -> Result<()> {
    let (name, text) = (
        path.display(),
        yaml::write(&json!({"exceptions": exceptions}))?,
    );
    (File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())))
        .with_context(|| format!("cannot write {name}"))?;
    let count = console::counted(exceptions.len(), "exception");
    console::note(format!(
        "wrote {count} to {name}; review them, and add them to the policy file"
    ));
    if text.len() > policy::MAX_SIZE {
        console::warning(
            "a policy may have only 1 MiB; replace some with exceptions for whole namespaces",
        );
    }
    Ok(())
}
