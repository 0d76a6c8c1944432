//! From format version 1, which kb-rs 0.1.0 wrote.

use crate::support::{Project, assert_contains, command, repository, run};

fn released() -> Project {
    let project = Project::empty("widgets");
    let archive = repository().join("tests/fixtures/releases/0.1.0.tar.gz");
    run(command(&project.root, "tar -xzf").arg(archive), "").ok();
    project
}

#[test]
fn other_commands_ask_for_the_update_first() {
    let project = released();
    for line in [
        "generate",
        "edit --helm=false",
        "delete webhook --kind Secret",
    ] {
        project.refuses(&format!("kb-rs {line}"), "run `kb-rs update`");
    }
}

#[test]
fn one_update_leaves_nothing_of_the_old_format() {
    let project = released();
    project.ok("kb-rs update");
    for gone in ["hack", ".kb-rs/base", ".kb-rs/stubs", ".kb-rs/settings"] {
        assert!(!project.has(gone), "{gone}");
    }
    assert_contains(&project.ok("kb-rs update"), "Nothing to change");
}

#[test]
fn an_edited_stub_is_still_told_from_an_untouched_one() {
    let project = released();
    project.write_rule("mutate_core_v1_secret", "my_rule();");
    project.ok("kb-rs update");
    project.ok("kb-rs delete webhook --kind Secret --programmatic-validation");
    project.refuses("kb-rs delete webhook --kind Secret", "was edited");
}

#[test]
fn edits_and_deletions_come_through() {
    let project = released();
    project.replace("src/main.rs", "mod api;\n", "mod api;\nmod config;\n");
    project.replace("PROJECT", "projectName:", "# Ours.\nprojectName:");
    project.write(
        "Makefile",
        "# Ours.\n".to_owned() + &project.read("Makefile"),
    );
    project.ok("rm .dockerignore");
    let main = project.read("src/main.rs");

    project.ok("kb-rs update");
    assert_eq!(project.read("src/main.rs"), main);
    assert_contains(&project.read("PROJECT"), "formatVersion: 2\n");
    assert_contains(&project.read("PROJECT"), "# Ours.\nprojectName:");
    assert_contains(&project.read("Makefile"), "# Ours.\n");
    assert_contains(&project.read("Makefile"), "$(KB_RS) deploy");
    assert!(!project.has(".dockerignore"));
    project.ok("kb-rs edit --webhook-port 10250");
    assert_contains(&project.read("config/manager/manager.yaml"), "replicas: 3");
}

#[test]
fn an_overlay_that_lists_the_empty_crd_folder_still_builds() {
    needs!("kustomize");
    let project = released();
    project.ok("bash -c 'rm src/api/*widget* src/webhooks/*widget*'");
    project.write(
        "blue/kustomization.yaml",
        "resources: [../config/default, ../config/crd]\n",
    );
    project.ok("kb-rs update");
    project.ok("kb-rs generate");
    assert_contains(&project.ok("kustomize build blue"), "kind: Deployment");
    assert!(!project.has("src/api") && !project.read("src/main.rs").contains("mod api"));
}

#[test]
fn lost_bases_are_refused() {
    let project = released();
    project.ok("rm -r .kb-rs/base");
    project.refuses("kb-rs update", ".kb-rs/base is missing");

    let project = Project::init("hooks", "");
    project.ok("rm .kb-rs/scaffold");
    project.refuses("kb-rs update", ".kb-rs/scaffold is missing or damaged");
}
