//! Running the user's command against the throw-away cluster.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::{Command, ExitStatus};

use anyhow::{Result, anyhow};

use super::Session;
use crate::stop::{self, Reach};

/// Runs `program` until it ends or kb-rs is interrupted, and gives its status as a shell would.
pub fn run_command(session: &Session, program: &OsString, arguments: &[OsString]) -> Result<u8> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("KUBECONFIG", session.kubeconfig())
        .env("KUBECACHEDIR", session.kubeconfig().with_file_name("cache"))
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("KUBERNETES_SERVICE_PORT");
    // In a group of its own it can be ended with all that it starts, but cannot read a terminal.
    // There, Ctrl-C reaches them all anyway.
    let reach = if std::io::stdin().is_terminal() {
        Reach::Process
    } else {
        Reach::Group
    };
    let mut child = stop::spawn(&mut command, reach).map_err(|error| {
        anyhow!(
            "cannot run {}: {error}; put a program and its arguments after `--`",
            program.display()
        )
    })?;
    stop::wait(&mut child)?;
    stop::gently(&mut child, reach).map(shell_status)
}

fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code();
    #[cfg(unix)]
    let code =
        code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok())
        .unwrap_or(u8::MAX)
}
