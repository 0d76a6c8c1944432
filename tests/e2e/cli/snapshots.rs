//! Whole projects and messages, so that a reviewer sees a change as users will.

use crate::support::Project;

/// Runs `commands`, and gives what they printed, then every file that is not a copy of another.
fn transcript_and_files(name: &str, commands: &[&str]) -> String {
    let project = Project::empty(name);
    let mut text = String::new();
    for line in commands {
        let ran = project.run(line).exits(0);
        text += &format!("$ {line}\n{}{}\n", ran.stdout, ran.stderr);
    }
    for (path, contents) in project.tree() {
        if !["kb-runtime/", ".kb-rs/"]
            .iter()
            .any(|copy| path.starts_with(copy))
            && !path.ends_with('/')
        {
            text += &format!("──── {path}\n{contents}\n");
        }
    }
    text
}

#[test]
fn the_default_project() {
    let commands = [
        "kb-rs init --domain example.com",
        "kb-rs create webhook --group apps --kind Deployment",
        "kb-rs create webhook --group core --kind Pod",
        "kb-rs generate",
        "kb-rs list -o json",
    ];
    snapshot!("project_default", transcript_and_files("hooks", &commands));
}

#[test]
fn a_project_with_cert_manager_helm_and_apis() {
    let commands = [
        "kb-rs init --domain example.com --repo github.com/acme/shop --certs cert-manager --helm",
        "kb-rs create api --group shop --version v1 --kind Widget --make=false",
        "kb-rs create api --group shop --version v2 --kind Widget --make=false",
        "kb-rs create webhook --group shop --version v2 --kind Widget --conversion --spoke v1 --defaulting",
        "kb-rs create webhook --workloads --name images --enforcement warn",
        "kb-rs list",
    ];
    snapshot!(
        "project_cert_manager_helm_apis",
        transcript_and_files("shop", &commands)
    );
}

#[test]
fn a_project_with_provided_certificates_on_the_host_network() {
    let commands = [
        "kb-rs init --certs provided --host-network --webhook-port 19443 --health-port 18081 --metrics-port 18080",
        "kb-rs create webhook --kind Namespace,ClusterRole --name owners",
        "kb-rs create webhook --kind Pod --subresource exec --programmatic-validation",
    ];
    snapshot!(
        "project_provided_host_network",
        transcript_and_files("edge", &commands)
    );
}
