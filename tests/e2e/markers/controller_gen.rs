//! The same markers, through kb-rs and through the real controller-gen.

use super::arbitrary::Markers;
use super::handler;
use crate::support::{Project, command, documents, items, projects_target, run};

const CONTROLLER_GEN: &str = "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0";

#[test]
fn pasted_markers_give_controller_gens_manifests() {
    needs!("go");
    let project = Project::init("hooks", "");
    let tools = projects_target().with_file_name("go-tools");
    run(
        command(&project.root, &format!("go install {CONTROLLER_GEN}")).env("GOBIN", &tools),
        "",
    )
    .ok();

    for seed in 0..4 {
        let mut markers = Markers(fastrand::Rng::with_seed(seed));
        let mut lines: Vec<_> = (0..80).map(|index| markers.webhook(index)).collect();
        // Exemptions are one of the three differences, so they are switched off.
        let mut rust: String = lines
            .iter()
            .enumerate()
            .map(|(index, marker)| {
                handler(&[marker, "+kb-rs:exempt=none"])
                    .replace("fn check", &format!("fn check_{index}"))
            })
            .collect();
        let mut others: Vec<_> = (0..10 + 30 * seed).map(|_| markers.rbac()).collect();
        others.push(
            [
                "+kubebuilder:webhookconfiguration:mutating=true,name=renamed",
                "+kubebuilder:webhookconfiguration:name=`other.name`,mutating=false",
            ][seed as usize % 2]
                .to_owned(),
        );
        rust.extend(others.iter().map(|marker| format!("// {marker}\n")));
        lines.extend(others);
        project.write("src/webhooks/all.rs", rust);
        project.ok("kb-rs generate");

        // A webhook on Pods lets the server read their owners, which a Go project has to say.
        lines.push(
            "+kubebuilder:rbac:groups=apps,resources=deployments;replicasets,verbs=get".into(),
        );
        lines.push("+kubebuilder:rbac:groups=batch,resources=cronjobs;jobs,verbs=get".into());
        project.write("go/go.mod", "module example.com/markers\n");
        project.write(
            "go/markers.go",
            format!("package markers\n\n// {}\n", lines.join("\n// ")),
        );
        run(
            command(&project.root.join("go"), "env")
                .arg(tools.join("controller-gen"))
                .args([
                    "webhook",
                    "rbac:roleName=manager-role",
                    "paths=.",
                    "output:dir=out",
                ]),
            "",
        )
        .ok();

        for (ours, theirs, list) in [
            (
                "config/webhook/manifests.yaml",
                "go/out/manifests.yaml",
                "webhooks",
            ),
            ("config/rbac/role.yaml", "go/out/role.yaml", "rules"),
        ] {
            let (ours, theirs) = (
                documents(&project.read(ours)),
                documents(&project.read(theirs)),
            );
            assert!(!theirs.is_empty());
            for (ours, theirs) in ours
                .iter()
                .zip(&theirs)
                .flat_map(|(ours, theirs)| items(&ours[list]).iter().zip(items(&theirs[list])))
            {
                assert_eq!(ours, theirs, "seed {seed}");
            }
            assert_eq!(ours, theirs, "seed {seed}");
        }
    }
}
