//! The flags that choose which webhooks objects are tried against.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;

use crate::console;
use crate::project::NoProject;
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
        if let Some(server) = &self.server {
            return Built::from_server(server);
        }
        Built::from_source().map_err(|error| match error.downcast::<NoProject>() {
            Ok(error) => anyhow!("{error}, or pass a built server with --server FILE"),
            Err(error) => error,
        })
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
