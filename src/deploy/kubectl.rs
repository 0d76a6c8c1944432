//! Reaching a cluster through kubectl, which knows every way that a kubeconfig can log in.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fmt};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::objects::{Reference, items};
use crate::input::text;
use crate::yaml;

/// kubectl, for one context. It shows as that context and its server.
pub struct Kubectl {
    /// None inside a Pod that has no kubeconfig.
    context: Option<String>,
    server: String,
}

fn command() -> Command {
    let named = env::var_os("KUBECTL").filter(|name| !name.is_empty());
    Command::new(named.unwrap_or_else(|| OsString::from("kubectl")))
}

/// Gives standard output, or makes kubectl's own message the error.
fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::piped())
        .output()
        .context("cannot run kubectl; install it, or set the variable KUBECTL to its path")?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        message.trim().trim_start_matches("error: ")
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The objects that the kustomization in `folder` renders. It needs no cluster.
pub(super) fn kustomize(root: &Path, folder: &Path) -> Result<Vec<Value>> {
    let rendered = output(command().current_dir(root).arg("kustomize").arg(folder));
    (rendered.and_then(|text| yaml::parse_as_kubectl(&text).map_err(|fault| anyhow!("{fault}"))))
        .with_context(|| format!("cannot render {}", folder.display()))
}

impl Kubectl {
    /// For `context`, or else for the current one, which is fixed from here on.
    pub fn new(context: Option<String>) -> Result<Self> {
        let mut kubectl = Self {
            context,
            server: String::new(),
        };
        let in_pod = env::var("KUBERNETES_SERVICE_HOST").ok();
        match (kubectl.json(&["config", "view", "--minify"], &[]), in_pod) {
            (Err(_), Some(host)) if kubectl.context.is_none() => kubectl.server = host,
            (config, _) => {
                let config = config.context("cannot tell which cluster to use; pass --context")?;
                kubectl.context = Some(text(&config["contexts"][0]["name"]).into());
                kubectl.server = text(&config["clusters"][0]["cluster"]["server"]).into();
            }
        }
        Ok(kubectl)
    }

    fn command(&self, arguments: &[&str], objects: &[Value]) -> Result<Command> {
        let mut command = command();
        command.args(self.context.iter().map(|name| format!("--context={name}")));
        command.args(arguments);
        if !objects.is_empty() {
            // With no name, so that nothing is left behind.
            let mut file = tempfile::tempfile()?;
            (objects.iter()).try_for_each(|it| file.write_all(format!("{it}\n").as_bytes()))?;
            file.rewind()?;
            command.arg("--filename=-").stdin(file);
        }
        Ok(command)
    }

    /// Runs kubectl on `objects`, if there are any, and gives what it prints.
    pub(super) fn run(&self, arguments: &[&str], objects: &[Value]) -> Result<String> {
        output(&mut self.command(arguments, objects)?)
    }

    /// As [`Self::run`], but the user sees what it prints.
    pub(super) fn show(&self, arguments: &[&str], objects: &[Value]) -> Result<()> {
        output(self.command(arguments, objects)?.stdout(Stdio::inherit())).map(drop)
    }

    fn json(&self, arguments: &[&str], objects: &[Value]) -> Result<Value> {
        let text = self.run(&[arguments, &["--output=json"]].concat(), objects)?;
        Ok(if text.trim().is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&text)?
        })
    }

    /// The body of a GET of `path`.
    pub fn get_raw(&self, path: &str) -> Result<String> {
        self.run(&["get", "--raw", path], &[])
    }

    /// Those of the objects that exist.
    pub(super) fn get(
        &self,
        references: impl IntoIterator<Item = Reference>,
    ) -> Result<Vec<Value>> {
        let stubs: Vec<_> = references.into_iter().map(|it| it.stub()).collect();
        if stubs.is_empty() {
            return Ok(Vec::new());
        }
        Ok(match self.json(&["get", "--ignore-not-found"], &stubs)? {
            Value::Null => Vec::new(),
            list if list["kind"] == "List" => items(&list["items"]).to_vec(),
            one => vec![one],
        })
    }

    /// The objects of `resources`, in all namespaces, that the label `selector` selects.
    pub(super) fn list(&self, resources: &str, selector: &str) -> Result<Vec<Value>> {
        let selector = format!("--selector={selector}");
        let mut list = self.json(&["get", resources, "--all-namespaces", &selector], &[])?;
        Ok(serde_json::from_value(list["items"].take())?)
    }
}

impl fmt::Display for Kubectl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let context = self.context.as_deref().unwrap_or("this Pod's own");
        write!(formatter, "{context} ({})", self.server)
    }
}
