//! One module for each command: its flags, and what it prints.

mod audit;
mod build_installer;
mod cluster;
mod create_api;
mod create_webhook;
mod delete_webhook;
mod deploy;
mod dev;
mod edit;
mod findings;
mod generate;
mod init;
mod list;
mod manual;
mod selection;
mod status;
mod summary;
mod test;
mod try_manifests;
mod undeploy;
mod update;
mod webhooks;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::interrupt::Interrupted;
use crate::{VERSION, console, say};

/// The answer to the question that a command asks, such as whether generated files are fresh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    /// Done, or yes.
    Done,
    /// No: drift, a denial or a merge conflict.
    No,
    /// Some other exit status, such as that of a command that was run.
    Status(u8),
}

/// kubebuilder for Kubernetes webhooks written in Rust
#[derive(Parser)]
#[command(
    name = "kb-rs",
    version,
    max_term_width = 100,
    after_help = "Example:
  kb-rs init --domain example.com
  kb-rs create webhook --group apps --kind Deployment
  kb-rs try -f deployment.yaml

The manual: `kb-rs help` lists its topics, and `kb-rs help markers` prints one.

Exit status: 0 success; 1 a check failed (stale files, a denial, merge conflicts); 2 an error."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    /// Add a webhook or a custom resource
    #[command(
        subcommand,
        after_help = "Example:\n  kb-rs create webhook --group apps --kind Deployment"
    )]
    Create(Create),
    /// Remove a webhook
    #[command(
        subcommand,
        after_help = "Example:\n  kb-rs delete webhook --group apps --kind Deployment"
    )]
    Delete(Delete),
    Generate(generate::Generate),
    List(list::List),
    Try(try_manifests::Try),
    Test(test::Test),
    Audit(audit::Audit),
    Dev(dev::Dev),
    Deploy(deploy::Deploy),
    Undeploy(undeploy::Undeploy),
    Status(status::Status),
    BuildInstaller(build_installer::BuildInstaller),
    Edit(edit::Edit),
    Update(update::Update),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(kb-rs completion bash)")]
    Completion {
        /// Your shell
        shell: clap_complete::Shell,
    },
    /// Print the version of kb-rs
    #[command(after_help = "Example:\n  kb-rs version")]
    Version,
}

#[derive(Subcommand)]
enum Create {
    Webhook(Box<create_webhook::CreateWebhook>),
    Api(create_api::CreateApi),
}

#[derive(Subcommand)]
enum Delete {
    Webhook(delete_webhook::DeleteWebhook),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    };
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let conclusion = manual::answer(&arguments).unwrap_or_else(|| dispatch(Cli::parse().command));
    ExitCode::from(match conclusion {
        Ok(Conclusion::Done) => 0,
        Ok(Conclusion::No) => 1,
        Ok(Conclusion::Status(status)) => status,
        // As if ended by SIGPIPE: quiet, but never mistaken for a yes.
        Err(error) if is_closed_pipe(&error) => 141,
        Err(error) => match error.downcast_ref() {
            Some(Interrupted { status }) => *status,
            None => {
                console::error(&error);
                2
            }
        },
    })
}

fn dispatch(command: Command) -> Result<Conclusion> {
    match command {
        Command::Init(command) => command.run(),
        Command::Create(Create::Webhook(command)) => command.run(),
        Command::Create(Create::Api(command)) => command.run(),
        Command::Delete(Delete::Webhook(command)) => command.run(),
        Command::Generate(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Try(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Dev(command) => command.run(),
        Command::Deploy(command) => command.run(),
        Command::Undeploy(command) => command.run(),
        Command::Status(command) => command.run(),
        Command::BuildInstaller(command) => command.run(),
        Command::Edit(command) => command.run(),
        Command::Update(command) => command.run(),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kb-rs", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Conclusion::Done)
        }
        Command::Version => {
            say!("kb-rs {VERSION}")?;
            Ok(Conclusion::Done)
        }
    }
}

/// Lets a flag be given as kubebuilder's are: `--flag`, `--flag=true` or `--flag=false`.
trait Switch {
    fn switch(self) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self) -> Self {
        self.action(clap::ArgAction::Set)
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .hide_possible_values(true)
    }
}
