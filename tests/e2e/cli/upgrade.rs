//! `kb-rs edit` and `kb-rs update`.

use crate::support::{Project, assert_contains, repository};

/// Makes `project` look as if an older kb-rs, whose template gave `text` for `path`, had made it.
fn as_older_template(project: &Project, path: &str, text: &str) {
    project.write(path, text);
    set_base(project, path, Some(text));
}

fn set_base(project: &Project, path: &str, text: Option<&str>) {
    let mut plan = kb_rs::plan::Plan::new(&project.root);
    let mut bases = plan.bases().unwrap();
    bases.remove(path);
    bases.extend(text.map(|text| (path.to_owned(), text.to_owned())));
    plan.set_bases(&bases).unwrap();
    plan.apply().unwrap().keep();
}

pub fn with_older_runtime(project: &Project) {
    let mut digests = project.read(".kb-rs/runtime.sha256");
    for (path, text) in [
        ("kb-runtime/src/lib.rs", "// an older runtime\n"),
        ("kb-runtime/src/gone.rs", "// since removed\n"),
    ] {
        project.write(path, text);
        digests = digests
            .lines()
            .filter(|line| !line.ends_with(path))
            .map(|line| format!("{line}\n"))
            .collect();
        digests += &format!("{}  {path}\n", kb_rs::text::digest(text));
    }
    project.write(".kb-rs/runtime.sha256", digests);
    project.replace("PROJECT", kb_rs::VERSION, "0.0.1");
}

#[test]
fn editing_gives_what_init_would_have() {
    let flags = "--certs cert-manager --helm --webhook-port 10250 --host-network --exempt-namespaces flux-system";
    let [edited, direct] = [Project::init("hooks", ""), Project::init("hooks", flags)];
    for project in [&edited, &direct] {
        project.ok("kb-rs create webhook --kind Pod");
    }
    let original = edited.tree();
    edited.ok(&format!("kb-rs edit {flags}"));
    assert_eq!(edited.tree(), direct.tree());
    assert_eq!(
        edited.webhooks()[0]["namespaceSelector"]["matchExpressions"][0]["values"],
        serde_json::json!(["hooks-system", "flux-system"])
    );
    edited.ok("kb-rs edit --certs self --helm=false --webhook-port 9443 --host-network=false --exempt-namespaces kube-system,kube-node-lease");
    assert_eq!(edited.tree(), original);
}

#[test]
fn editing_keeps_the_users_edits_and_comments() {
    let project = Project::init("hooks", "");
    project.replace("config/manager/manager.yaml", "replicas: 2", "replicas: 5");
    project.replace(
        "PROJECT",
        "projectName:",
        "# Ask the platform team.\nprojectName:",
    );
    project.ok("kb-rs edit --webhook-port 10250");
    assert_contains(&project.read("config/manager/manager.yaml"), "replicas: 5");
    assert_contains(
        &project.read("config/manager/manager.yaml"),
        "containerPort: 10250",
    );
    assert_contains(&project.read("PROJECT"), "# Ask the platform team.");

    project.ok("kb-rs edit --helm");
    project.replace(
        "charts/hooks/values.yaml",
        "replicaCount: 2",
        "replicaCount: 5",
    );
    project.ok("kb-rs edit --helm=false");
    project.ok("kb-rs edit --helm");
    assert_contains(&project.read("charts/hooks/values.yaml"), "replicaCount: 5");

    project.replace("PROJECT", "certs: self", "certs: provided");
    project.refuses("kb-rs generate", "run `kb-rs edit`");
    project.ok("kb-rs edit");
    assert_contains(&project.read("Makefile"), "CA_BUNDLE");
}

#[test]
fn no_comment_in_the_settings_is_lost_or_taken_for_a_change() {
    let project = Project::init("hooks", "");
    let original = project.read("PROJECT");
    let commented = original
        .replace(
            "webhook: 9443\n",
            "webhook: 9443  # Firewall rule 12.\n  # For the kubelet.\n",
        )
        .replace("- kube-node-lease", "- kube-node-lease # Heartbeats.")
        + "\n# The end.\n";
    project.write("PROJECT", format!("---\n{commented}"));
    project.ok("kb-rs generate --check");

    project.ok("kb-rs edit --webhook-port 10250 --exempt-namespaces kube-system");
    let expected = commented
        .replace("9443", "10250")
        .replace("- kube-node-lease ", "");
    assert_eq!(project.read("PROJECT"), expected);
}

#[test]
fn updating_merges_new_templates_into_an_edited_project() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.write_rule("validate_core_v1_pod", "my_rule();");
    let current = project.tree();
    with_older_runtime(&project);
    as_older_template(
        &project,
        "Makefile",
        &current["Makefile"]
            .replace("\tcargo fmt --check\n", "")
            .replace("linux/amd64,linux/arm64", "linux/amd64"),
    );
    as_older_template(&project, "Dockerfile", "FROM scratch\n");
    as_older_template(&project, "README.md", "# An older text\n");
    as_older_template(&project, "hack/old.sh", "true\n");
    as_older_template(&project, "hack/edited.sh", "true\n");
    set_base(&project, ".dockerignore", None);
    for path in [".dockerignore", "README.md"] {
        std::fs::remove_file(project.root.join(path)).unwrap();
    }
    project.write("hack/edited.sh", "mine\n");
    project.write("Makefile", project.read("Makefile") + "\nmine:\n\ttrue\n");

    project.refuses("kb-rs create webhook --kind Secret", "run `kb-rs update`");
    let before = project.tree();
    assert_contains(
        &project.ok("kb-rs update --dry-run"),
        "+\tcargo fmt --check",
    );
    assert_eq!(project.tree(), before);

    assert_contains(
        &project.run("kb-rs update").exits(0).stderr,
        "hack/edited.sh is no longer part of the scaffold",
    );
    let mut expected = current.clone();
    expected.remove("README.md");
    set_base(&project, "hack/edited.sh", None);
    expected.insert("hack/".into(), String::new());
    expected.insert("hack/edited.sh".into(), "mine\n".into());
    expected.insert(
        "Makefile".into(),
        current["Makefile"].clone() + "\nmine:\n\ttrue\n",
    );
    assert_eq!(project.tree(), expected);
}

#[test]
fn a_conflict_gets_markers_and_status_one() {
    let project = Project::init("hooks", "");
    let path = "config/manager/manager.yaml";
    as_older_template(
        &project,
        path,
        &project.read(path).replace("replicas: 2", "replicas: 1"),
    );
    project.replace(path, "replicas: 1", "replicas: 7");
    assert_contains(&project.run("kb-rs update").exits(1).stderr, path);
    assert_contains(
        &project.read(path),
        "<<<<<<< ours\n  replicas: 7\n=======\n  replicas: 2\n>>>>>>> theirs\n",
    );
}

#[test]
fn a_newer_project_names_the_version_to_install() {
    let project = Project::init("hooks", "");
    assert_contains(
        &project.read(".github/workflows/test.yml"),
        &format!("KB_RS_VERSION: {:?}", kb_rs::VERSION),
    );
    project.replace("PROJECT", kb_rs::VERSION, "99.0.0");
    for line in ["kb-rs generate", "kb-rs update", "kb-rs edit --helm"] {
        project.refuses(line, "install kb-rs 99.0.0");
    }
}

/// Each release adds a project that it made to `tests/fixtures/releases`; none is ever changed.
#[test]
fn the_projects_of_every_release_open_whole() {
    needs!("kustomize");
    let archives: Vec<_> = std::fs::read_dir(repository().join("tests/fixtures/releases"))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let project = Project::empty("released");
        crate::support::run(
            crate::support::command(&project.root, "tar -xzf").arg(archive.path()),
            "",
        )
        .ok();
        let users_code = |project: &Project| {
            let mut files = project.tree();
            files.retain(|path, _| {
                let generated = ["/main.rs", "/mod.rs", "/description.json"];
                path.starts_with("src/") && !generated.iter().any(|it| path.ends_with(it))
            });
            // It comes from a template, whose comments an update merges in.
            let state = files.get_mut("src/state.rs").unwrap();
            *state = state.lines().filter(|it| !it.contains("///")).collect();
            files
        };
        let installed = || {
            let objects = project.kustomize("config/default");
            Vec::from_iter(
                objects
                    .iter()
                    .flat_map(|it| crate::support::items(&it["webhooks"]))
                    .cloned(),
            )
        };
        let (code, webhooks) = (users_code(&project), installed());
        project.ok("kb-rs update");
        assert_eq!(users_code(&project), code);
        let mut updated = installed();
        // A `--workloads` webhook gains rules as kb-rs learns of more ways to change a Pod.
        for (new, old) in updated.iter_mut().zip(&webhooks) {
            if old["name"].as_str().unwrap().contains("-workloads-") {
                let rules = new["rules"].as_array_mut().unwrap();
                rules.retain(|rule| crate::support::items(&old["rules"]).contains(rule));
            }
        }
        assert_eq!(updated, webhooks);
        assert_contains(&project.read("config/manager/manager.yaml"), "replicas: 3");
        project.ok("kb-rs delete webhook --kind Secret");
        project.share_builds();
        project.ok("make generate test");
    }
}
