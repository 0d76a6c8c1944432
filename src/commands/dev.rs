use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::Conclusion;
use crate::console::{self, BOLD};
use crate::dev::{self, Saves, Session, Stream};
use crate::project::{Project, policy};
use crate::{interrupt, say};

/// As a shell reports a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// Run the webhooks with a real, temporary API server
#[derive(Args)]
#[command(
    after_help = "Needs kube-apiserver and etcd, on PATH or in the folder that KUBEBUILDER_ASSETS \
                  names.
With no command, it rebuilds the server each time you save a file, until you press Ctrl-C.
It never touches your own clusters.

Example:
  kb-rs dev
  kb-rs dev -- kubectl apply -f deployment.yaml"
)]
pub struct Dev {
    /// The policy file [default: config/default/policy.yaml]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A command to run with KUBECONFIG set. `dev` then exits with the command's status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Dev {
    pub fn run(self) -> Result<Conclusion> {
        let root = Project::find_current()?.root;
        let _cleaning_up_first = interrupt::defer();
        let outcome = match self.command.split_first() {
            None => serve_until_interrupted(&root, self.policy.as_deref()),
            Some((program, arguments)) => {
                Session::start(&root, self.policy.as_deref(), Stream::Stderr)
                    .and_then(|session| dev::run_command(&session, program, arguments))
                    .map(Conclusion::Status)
            }
        };
        match outcome {
            // Ctrl-C reaches cargo and the control plane too, and their failing is no news.
            Err(_) if interrupt::requested() => Ok(Conclusion::Status(INTERRUPTED)),
            outcome => outcome,
        }
    }
}

fn serve_until_interrupted(root: &Path, policy: Option<&Path>) -> Result<Conclusion> {
    // Before the first build, so that a save during it counts.
    let saves = Saves::watch(root, policy.unwrap_or(&root.join(policy::DEFAULT_PATH)))?;
    let mut session = Session::start(root, policy, Stream::Stdout)?;
    console::note(
        "saving a file rebuilds the server, and Ctrl-C stops everything. In another \
        terminal:",
    );
    let kubeconfig = session.kubeconfig().display().to_string();
    let (before, quoted) = if cfg!(windows) {
        ("$env:", format!("'{}'", kubeconfig.replace('\'', "''")))
    } else {
        ("export ", shlex::try_quote(&kubeconfig)?.into_owned())
    };
    say!("{BOLD}{before}KUBECONFIG={quoted}{BOLD:#}")?;

    while !interrupt::requested() {
        session.notice_crash()?;
        if saves.poll()
            && let Err(error) = session.reload()
            && !interrupt::requested()
        {
            console::error(&error);
            if session.is_serving() {
                console::note("the last good build is still serving");
            }
        }
    }
    Ok(Conclusion::Done)
}
