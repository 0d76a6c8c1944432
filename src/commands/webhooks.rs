//! The flags that choose which webhooks objects are tried against.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::console;
use crate::project::built::Built;
use crate::project::policy::PolicyFile;

#[derive(Args)]
pub struct WebhookFlags {
    /// Use this built server binary instead of the project in the current folder
    #[arg(long, value_name = "FILE")]
    server: Option<PathBuf>,
    /// The policy file [default: the project's config/default/policy.yaml]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl WebhookFlags {
    pub fn build(&self) -> Result<Built> {
        (self.server.as_deref()).map_or_else(Built::from_source, Built::from_server)
    }

    pub fn policy(&self, built: &Built) -> Result<PolicyFile> {
        match (&self.policy, &built.root) {
            (Some(path), _) => PolicyFile::read(path),
            (None, Some(root)) => PolicyFile::choose(None, root),
            (None, None) => {
                if built.blueprint.settings_type.is_some() {
                    console::warning(
                        "this server's rules are using their default settings; to use a cluster's \
                         settings, pass its policy file with --policy",
                    );
                }
                Ok(PolicyFile::default())
            }
        }
    }
}
