use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::Conclusion;
use super::cluster::ClusterFlag;
use crate::console::{BOLD, GREEN, RED, printable};
use crate::deploy::status::{Check, examine};
use crate::project::{Project, generate};
use crate::say;

/// Check that the project works in a cluster, and explain any problem
#[derive(Args)]
#[command(
    after_help = "It never changes the cluster. It works with any install tool, such as Helm.

Example:\n  kb-rs status --context production

Exit status: 0 all is well; 1 there is a problem; 2 an error."
)]
pub struct Status {
    #[command(flatten)]
    cluster: ClusterFlag,
    /// The output format
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// One line for each check
    Text,
    /// For scripts
    Json,
}

impl Status {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find()?;
        let blueprint = generate::read_blueprint(&project.plan(), &project.settings).ok();
        let kubectl = match self.output {
            Format::Text => self.cluster.announce()?,
            Format::Json => self.cluster.kubectl()?,
        };
        let checks = examine(&kubectl, &project, blueprint.as_ref())?;
        let is_well = checks.iter().all(|check| check.fix.is_none());
        match self.output {
            Format::Json => say!(
                "{:#}",
                json!({"cluster": kubectl.to_string(), "ok": is_well, "checks": checks})
            )?,
            Format::Text => checks.iter().try_for_each(show)?,
        }
        Ok(if is_well {
            Conclusion::Done
        } else {
            Conclusion::No
        })
    }
}

fn show(
    Check {
        topic,
        finding,
        fix,
    }: &Check,
) -> std::io::Result<()> {
    let (style, word) = fix.as_ref().map_or((GREEN, "ok"), |_| (RED, "problem"));
    say!(
        "{style}{word:7}{style:#}  {topic:11}  {}",
        printable(finding)
    )?;
    (fix.iter()).try_for_each(|fix| say!("{:22}{BOLD}fix:{BOLD:#} {}", "", printable(fix)))
}
