//! One project with a webhook for everything that admission can intercept.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains, items};

#[test]
fn every_resource_in_discovery_gets_a_true_rule() {
    needs_cluster!();
    let cluster = Cluster::with_flags(&[
        "--runtime-config=api/all=true",
        "--feature-gates=AllAlpha=true,AllBeta=true",
    ]);
    let project = Project::init("all-kinds", "");
    let groups = cluster.api().get("/apis").unwrap();
    let versions = items(&groups["groups"])
        .iter()
        .flat_map(|group| items(&group["versions"]));
    let paths: Vec<_> = versions
        .map(|version| format!("/apis/{}", version["groupVersion"].as_str().unwrap()))
        .chain(["/api/v1".to_owned()])
        .collect();

    // Each handler is set aside as it is made, so that the next command need not read it again.
    let (mut expected, mut handlers) = (BTreeSet::new(), Vec::new());
    for list in paths.iter().map(|path| cluster.api().get(path).unwrap()) {
        let api_version = list["groupVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        for resource in items(&list["resources"]) {
            let name = resource["name"].as_str().unwrap();
            let (plural, subresource) = name
                .split_once('/')
                .map_or((name, String::new()), |(plural, sub)| {
                    (plural, format!("--subresource {sub}"))
                });
            let kind = &items(&list["resources"])
                .iter()
                .find(|main| main["name"] == plural)
                .unwrap()["kind"];
            let line = format!(
                "kb-rs create webhook --group '{group}' --version {version} --kind {kind} {subresource} --failure-policy ignore"
            );
            let is_written = items(&resource["verbs"])
                .iter()
                .any(|verb| verb == "create" || verb == "update");
            if !is_written || group == "admissionregistration.k8s.io" {
                project.refuses(&line, "webhooks never see");
                continue;
            }
            project.ok(&line);
            expected.insert(json!([[group], [version], [name]]).to_string());
            for entry in std::fs::read_dir(project.root.join("src/webhooks"))
                .unwrap()
                .map(Result::unwrap)
                .filter(|entry| entry.file_name() != "mod.rs")
            {
                handlers.push((entry.path(), std::fs::read(entry.path()).unwrap()));
                std::fs::remove_file(entry.path()).unwrap();
            }
        }
    }
    handlers
        .iter()
        .for_each(|(path, text)| std::fs::write(path, text).unwrap());
    // Names that trouble Rust, or rustfmt's order and line width.
    for flags in [
        "--version v10 --kind Type",
        "--version v2 --kind Type",
        "--version v2beta1 --kind Type",
        &format!("--version v1 --kind Self{}", "Long".repeat(13)),
    ] {
        project.ok(&format!(
            "kb-rs create webhook --group 3scale.example.org {flags}"
        ));
    }
    project.ok("kb-rs create webhook --kind cm,deploy");
    project.ok("kb-rs create webhook --workloads --name all");
    project.ok("kb-rs create webhook --kind Secret --name gone --verbs delete");
    assert_contains(&project.assert_clean(), " 0 failed");

    cluster
        .run_in(&project, "kubectl apply --server-side -k config/default")
        .ok();
    let triple = |rule: &Value| {
        json!([rule["apiGroups"], rule["apiVersions"], rule["resources"]]).to_string()
    };
    for verb in ["mutate", "validate"] {
        let registered = cluster.registered();
        let of_phase = registered
            .iter()
            .filter(|webhook| webhook["name"].as_str().unwrap().starts_with(verb));
        let found: BTreeSet<_> = of_phase
            .map(|webhook| triple(&webhook["rules"][0]))
            .collect();
        assert!(
            expected.len() > 100 && expected.is_subset(&found),
            "missing: {:?}",
            expected.difference(&found)
        );
    }
}
