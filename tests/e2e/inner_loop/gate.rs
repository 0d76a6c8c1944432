//! `kb-rs try --server` on an application's repository, with no project at hand.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{pod_to, try_objects, try_text};
use crate::support::{
    Project, assert_contains, command, deployment, documents, items, projects_target, run,
};

/// Its rule denies `spec.containers[0].image`, which is on line 18.
const WORKLOAD: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
        do: refuse-image
      annotations:
        note: \"<&>\"
    spec:
      containers:
      - name: app
        image: app:1
";

fn repository() -> Project {
    try_objects("", &[pod_to("nothing")]).ok();
    let repository = Project::empty("application");
    let server = projects_target().join("debug/inner-loop");
    run(
        command(&repository.root, "cp").arg(server).arg("../server"),
        "",
    )
    .ok();
    let patch =
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n";
    let widget = json!({"apiVersion": "shop.example.com/v2", "kind": "Widget", "metadata": {"name": "a"}, "spec": {}});
    for (path, text) in [
        (".gitignore", "/build\n"),
        (".github/workflows/test.yml", "on: push\njobs: {}\n"),
        ("build/ignored.yaml", WORKLOAD),
        ("vendor/excluded.yaml", WORKLOAD),
        ("tsconfig.json", "{\"a\": 1, // not JSON\n"),
        (
            "skaffold.yaml",
            "apiVersion: skaffold/v4beta1\nkind: Config\nmetadata: {name: a}\n",
        ),
        (
            "plain/broken.yaml",
            "apiVersion: v1\nkind: Pod\nmetadata:\n\tname: a\n",
        ),
        ("plain/good.json", &deployment("good", "app:1").to_string()),
        ("plain/widget.json", &widget.to_string()),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", WORKLOAD),
        ("base/unused.yaml", patch),
        (
            "overlays/one/kustomization.yaml",
            "resources: [../../base]\npatches: [{path: patches/more.yaml}]\n",
        ),
        // It is longer than the resource, which findings must still point at.
        (
            "overlays/one/patches/more.yaml",
            &format!("{WORKLOAD}  replicas: 3\n"),
        ),
        (
            "overlays/two/kustomization.yaml",
            "resources: [../../base]\n",
        ),
        (
            "helm/Chart.yaml",
            "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
        ),
        ("helm/values.yaml", "name: charted\n"),
        (
            "helm/templates/web.yaml",
            &WORKLOAD.replacen("name: web", "name: {{ .Values.name }}", 1),
        ),
    ] {
        repository.write(path, text);
    }
    repository
}

#[test]
fn a_whole_repository_is_tried_as_it_would_be_deployed() {
    needs!("kubectl", "helm", "xmllint");
    let repository = repository();
    let gate = |flags: &str| repository.run(&format!("kb-rs try --server ../server {flags}"));
    repository.refuses("kb-rs try -f plain", "or pass a built server with --server");
    let everything = "-R -f . --exclude vendor";
    let report = documents(&gate(&format!("{everything} -o json")).exits(1).stdout).remove(0);
    let line = |it: &Value| {
        let places = items(&it["problems"])
            .iter()
            .map(|it| format!(" {}:{}", it["file"], it["line"]));
        format!(
            "{} {} {}{}",
            it["operation"],
            it["name"],
            it["verdict"],
            String::from_iter(places)
        )
        .replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(items(&report["objects"]).iter().map(line)),
        [
            "CREATE  invalid plain/broken.yaml:4",
            "CREATE charted denied helm/templates/web.yaml:18",
            "CREATE web denied base/web.yaml:18",
            "CREATE web denied base/web.yaml:18",
            "CREATE good allowed",
            "CREATE a allowed",
        ]
    );
    assert_eq!(report["summary"]["skippedFiles"], 4);
    let text = gate(everything).exits(1);
    assert_contains(&text.stdout, "4 other files were skipped");
    assert_contains(&text.stderr, "base/unused.yaml was not tried");
    assert_contains(
        &gate("-k overlays/one").exits(1).stdout,
        "(base/web.yaml:18)",
    );
    // A patch puts its container first. The base's line 18 is another container's image.
    let (app, both) = (
        "- name: app",
        "- {name: proxy, image: proxy}\n      - name: app",
    );
    repository.replace("overlays/one/patches/more.yaml", app, both);
    assert_contains(
        &gate("-k overlays/one").exits(1).stdout,
        "(base/web.yaml:16)",
    );
    for named in ["build/ignored.yaml", "skaffold.yaml"] {
        gate(&format!("-f {named}")).exits(1);
    }

    repository.write(
        "../junit.xml",
        gate(&format!("{everything} -o junit")).exits(1).stdout,
    );
    let failure =
        repository.ok("xmllint --xpath 'string(//testcase[3]/failure/@message)' ../junit.xml");
    assert_eq!(failure.trim(), "its Pod: spec.containers[0].image: <&>");
    let sarif = documents(&gate(&format!("{everything} -o sarif")).exits(1).stdout).remove(0);
    let (driver, results) = (
        &sarif["runs"][0]["tool"]["driver"],
        items(&sarif["runs"][0]["results"]),
    );
    assert_eq!(
        json!([sarif["version"], driver["name"], results.len()]),
        json!(["2.1.0", "kb-rs", 4])
    );
    // What SARIF and GitHub's code scanning require of a result.
    for result in results {
        let place = &result["locations"][0]["physicalLocation"];
        assert!(items(&driver["rules"]).contains(&json!({"id": result["ruleId"]})));
        assert!(result["level"] == "error" && result["message"]["text"].is_string());
        assert!(place["region"]["startLine"].as_u64() >= Some(1));
        assert!(repository.has(place["artifactLocation"]["uri"].as_str().unwrap()));
    }
    assert_contains(
        &gate("-k overlays/one -o github").exits(1).stdout,
        "default/web, as overlays/one/kustomization.yaml renders it: its Pod",
    );
    assert_contains(
        &gate("-f base/web.yaml -o github").exits(1).stdout,
        "::error file=base/web.yaml,line=18,title=pods.test.example.com::CREATE Deployment default/web: its Pod",
    );

    for (script, reason) in [
        (
            "echo '{\"version\": \"9.1.0\"}'",
            "was built with kb-rs 9.1.0, and this is kb-rs",
        ),
        ("exit 2", "does not describe its webhooks"),
    ] {
        repository.write("../other", format!("#!/bin/sh\n{script}\n"));
        let other = repository.root.join("../other");
        std::fs::set_permissions(other, std::fs::Permissions::from_mode(0o755)).unwrap();
        repository.refuses("kb-rs try --server ../other -f plain", reason);
    }
}

#[test]
fn helms_output_names_each_objects_template() {
    let preamble = "Pulled: example.com/charts/shop:1\nDigest: sha256:00\n";
    let stdout = try_text(
        "",
        &format!("{preamble}---\n# Source: shop/templates/web.yaml\n{WORKLOAD}"),
    )
    .exits(1)
    .stdout;
    assert_contains(&stdout, "are denied (shop/templates/web.yaml)");
    assert_contains(&stdout, "1 object: 0 allowed, 1 denied");
}

#[test]
fn an_injected_containers_finding_is_not_on_another_containers_line() {
    let injected = WORKLOAD.replace("app: web\n", "sidecar: a\n");
    let stdout = try_text("-o github", &injected).exits(1).stdout;
    assert_contains(&stdout, "line=16,");
}

#[test]
fn a_flag_makes_warnings_fail() {
    try_objects("", &[pod_to("describe")]).exits(0);
    let failed = try_objects("--warnings-as-errors -o github", &[pod_to("describe")]);
    assert_contains(
        &failed.exits(1).stdout,
        "::error file=standard input,line=1,",
    );
}
