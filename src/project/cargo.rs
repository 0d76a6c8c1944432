//! Building a project and running its binary.

use std::io::Read;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::interrupt;
use crate::stop::{self, Reach};

/// Builds the project at `root` for debugging, with cargo's progress on stderr, and gives its binary.
pub fn build(root: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--message-format=json-render-diagnostics"])
        .current_dir(root)
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let deferred = interrupt::defer();
    // Signalled alone, cargo would leave its compilers running.
    let mut child = stop::spawn(&mut cargo, Reach::Group)
        .context("cannot run cargo; install Rust from https://rustup.rs")?;
    let mut stdout = child.stdout.take().expect("stdout is piped");
    let reading = thread::spawn(move || {
        let mut bytes = Vec::new();
        stdout.read_to_end(&mut bytes).map(|_| bytes)
    });
    if !stop::wait(&mut child)? {
        stop::gently(&mut child, Reach::Group)?;
    }
    drop(deferred);
    interrupt::check()?;
    ensure!(
        child.wait()?.success(),
        "the project does not build; fix what cargo reports above"
    );
    let messages = reading.join().expect("reading does not panic")?;
    let messages = String::from_utf8_lossy(&messages);
    let artifacts = messages
        .lines()
        .rev()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut servers = artifacts.filter(|artifact| {
        artifact["target"]["src_path"]
            .as_str()
            .is_some_and(|path| Path::new(path).ends_with("src/main.rs"))
    });
    servers
        .find_map(|artifact| artifact["executable"].as_str().map(PathBuf::from))
        .context("cargo built no binary; the server's source must be src/main.rs")
}

/// A command for the project's `binary`, whose clients can find no cluster but that of `kubeconfig`.
pub fn confined(binary: &Path, kubeconfig: &Path) -> Command {
    let mut command = Command::new(binary);
    command
        .env("KUBECONFIG", kubeconfig)
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("KUBERNETES_SERVICE_PORT")
        .env_remove("KUBE_RS_DEBUG_OVERRIDE_URL")
        // kube would send even loopback requests, and their token, through a proxy.
        .env_remove("HTTPS_PROXY")
        .env_remove("https_proxy");
    command
}

/// What the project's `binary` finds wrong with a `policy`, as `line: message`; nothing if it is good.
pub fn check_policy(binary: &Path, policy: &str) -> Result<String> {
    let mut input = tempfile::tempfile()?;
    input
        .write_all(policy.as_bytes())
        .and_then(|()| input.rewind())?;
    let mut command = Command::new(binary);
    let output = (command
        .arg("--check-policy")
        .stdin(input)
        .stderr(Stdio::inherit())
        .output())
    .context("cannot run the project's binary")?;
    ensure!(
        output.status.success(),
        "the project's binary could not check the policy; see its message above"
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The CRD of each of the project's own types, one version in each.
pub fn print_crds(binary: &Path) -> Result<Vec<Value>> {
    let output = Command::new(binary)
        .arg("--print-crds")
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run the project's binary")?;
    ensure!(
        output.status.success(),
        "the project's binary could not describe its CRDs; see its message above"
    );
    serde_json::from_slice(&output.stdout).context(
        "the project's binary printed something besides its CRDs; print nothing to stdout before \
         `kb_runtime::main`",
    )
}
