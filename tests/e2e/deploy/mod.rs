//! Manifests, the chart and the image, and installing them.

mod bundles;
mod cert_manager;
mod certificates;
mod chart;
mod cutover;
mod dashboard;
mod guardrails;
mod helm_releases;
mod image;
mod installing;
mod manifests;
mod release_build;
mod releases;

pub use image::Engine;

use crate::support::{Cluster, Project, pod};

/// A project with a mutator and a validator for Pods, and a validator for Secrets.
fn with_webhooks(name: &str, flags: &str) -> Project {
    let project = Project::init(name, flags);
    project.ok("kb-rs create webhook --kind Pod");
    project.ok("kb-rs create webhook --kind Pod --defaulting --name second");
    project.ok("kb-rs create webhook --kind Secret --programmatic-validation");
    project.write_rule(
        "validate_core_v1_pod",
        r#"if pod.name_any() == "bad" { return Err(deny("no bad Pods")); }"#,
    );
    project
}

/// Checks the rule of a project from [`with_webhooks`], and leaves no Pod behind.
#[track_caller]
fn assert_enforced(cluster: &Cluster) {
    cluster
        .feed("create --dry-run=server", pod("good", "app:1"))
        .ok();
    cluster
        .feed("create", pod("bad", "app:1"))
        .fails("no bad Pods");
}

const CONFIGURATIONS: &str = "mutatingwebhookconfigurations,validatingwebhookconfigurations";

const OVERLAY: &str = "resources: [../config/default]\nnamespace: platform\nnamePrefix: blue-\n";
