//! `kb-rs try` and `kb-rs dev`, on the project that `inner-loop/` describes.

mod agreement;
mod caches;
mod cases;
mod conditions;
mod controllers;
mod dev;
mod differential;
mod fidelity;
mod gate;
mod hanging;
mod inputs;
#[cfg(target_os = "linux")]
mod large_cluster;
#[cfg(target_os = "linux")]
mod memory;
mod running;
mod signals;
mod verdicts;
mod yaml;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Project, Ran, command, repository, run};

/// Built once for all the tests, none of which edits it.
static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let project = Project::from_recipe(&repository().join("tests/e2e/inner_loop/inner-loop"));
    let project = project.kept();
    project.ok("kb-rs generate");
    project.root
});

/// `kb-rs try <flags> -f -`, given `manifests`.
fn try_text(flags: &str, manifests: &str) -> Ran {
    run(
        &mut command(&PROJECT, &format!("kb-rs try {flags} -f -")),
        manifests,
    )
}

fn try_objects(flags: &str, objects: &[Value]) -> Ran {
    try_text(flags, &list(objects))
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// A core object with nothing but a name and labels.
fn labelled(kind: &str, name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}})
}

/// A Pod that tells its validator what to do.
fn pod_to(action: &str) -> Value {
    let mut pod = crate::support::pod("web", "app:1");
    pod["metadata"]["labels"] = json!({"do": action});
    pod
}

fn within(namespace: &str, mut object: Value) -> Value {
    object["metadata"]["namespace"] = namespace.into();
    object
}

/// A file that holds `objects`, and shows as its quoted path.
struct Manifest(tempfile::NamedTempFile);

impl Manifest {
    fn of(objects: &[Value]) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, list(objects)).unwrap();
        Self(file)
    }
}

impl std::fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&shlex::try_quote(self.0.path().to_str().unwrap()).unwrap())
    }
}
