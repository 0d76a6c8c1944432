//! One project with a webhook for everything that admission can intercept.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains, documents, items};

/// Sends the `SAMPLE` of `stub` to `resource`, in the API at `base`. Gives the reason for a refusal.
fn refusal(cluster: &Cluster, base: &str, resource: &Value, stub: &str) -> Option<String> {
    let sample = documents(
        stub.split('#')
            .find_map(|it| it.strip_prefix("\"\n")?.strip_suffix('"'))
            .unwrap(),
    )
    .remove(0);
    let name = resource["name"].as_str().unwrap();
    let scope = if resource["namespaced"] == true {
        "/namespaces/default"
    } else {
        ""
    };
    let (method, path) = match (name.split_once('/'), sample["kind"].as_str().unwrap()) {
        (None, _) => ("POST", name.to_owned()),
        (Some((plural, sub)), "Scale") => ("PUT", format!("{plural}/sample/{sub}")),
        (Some((plural, sub)), "Binding" | "Eviction" | "TokenRequest") if sub != "status" => {
            ("POST", format!("{plural}/sample/{sub}"))
        }
        // The others take the main resource's sample, or a connection's options.
        _ => return None,
    };
    // What has a subresource with a kind of its own must exist for that.
    let is_parent =
        "pods serviceaccounts replicationcontrollers deployments replicasets statefulsets"
            .split(' ')
            .any(|it| it == name);
    let dry_run = if is_parent { "" } else { "&dryRun=All" };
    let path = format!("{base}{scope}/{path}?fieldValidation=Strict{dry_run}");
    let reply = cluster
        .api()
        .send(method, &path, "application/json", &sample);
    reply
        .unwrap()
        .into_body()
        .err()
        .map(|error| format!("{path}: {error}"))
}

#[test]
fn every_resource_in_discovery_gets_a_true_rule_and_a_valid_sample() {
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
    let mut refusals = Vec::new();
    for base in &paths {
        let mut list = cluster.api().get(base).unwrap();
        // A Binding needs its Pod.
        let resources = list["resources"].as_array_mut().unwrap();
        resources.sort_by_key(|it| it["name"] == "bindings");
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
            let is_exempt = group == "admissionregistration.k8s.io" || name.ends_with("reviews");
            if !is_written || is_exempt {
                project.refuses(&line, "webhooks never see");
                continue;
            }
            project.ok(&line);
            expected.insert(json!([[group], [version], [name]]).to_string());
            for entry in std::fs::read_dir(project.root.join("src/webhooks"))
                .unwrap()
                .map(Result::unwrap)
                .filter(|entry| {
                    !["mod.rs", "description.json"]
                        .iter()
                        .any(|it| entry.file_name() == *it)
                })
            {
                handlers.push((entry.path(), std::fs::read_to_string(entry.path()).unwrap()));
                std::fs::remove_file(entry.path()).unwrap();
            }
            refusals.extend(refusal(
                &cluster,
                base,
                resource,
                &handlers.last().unwrap().1,
            ));
        }
    }
    assert!(refusals.is_empty(), "{refusals:#?}");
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
