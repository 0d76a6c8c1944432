//! A project as its owner meets it: in a search, in a review and in a merge.

use crate::support::{Project, assert_contains};

const GIT: &str = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";

/// Runs each command on a branch of its own, and merges the two. Gives the files that conflict.
fn merge(project: &Project, commands: [&str; 2]) -> String {
    let git = |line: &str| project.ok(&format!("{GIT} {line}"));
    for line in ["init -q -b start", "add -A", "commit -qm start"] {
        git(line);
    }
    for (branch, command) in ["one", "two"].into_iter().zip(commands) {
        git(&format!("checkout -qb {branch} start"));
        project.ok(command);
        git("add -A");
        git("commit -qm change");
    }
    let said = project.run(&format!("{GIT} merge --no-edit one")).stdout;
    assert_contains(&said, "Auto-merging .kb-rs/");
    git("diff --name-only --diff-filter=U")
}

fn after(commands: [&str; 2]) -> Project {
    let project = Project::init("hooks", "");
    commands.iter().for_each(|line| drop(project.ok(line)));
    project
}

#[test]
fn branches_that_each_add_a_webhook_merge_with_generate() {
    needs!("git");
    let commands = [
        "kb-rs create webhook --kind Pod",
        "kb-rs create webhook --kind Secret",
    ];
    // Some hosts merge without .gitattributes.
    for has_attributes in [true, false] {
        let project = Project::init("hooks", "");
        let attributes = project.read(".gitattributes");
        if !has_attributes {
            project.write(".gitattributes", "");
        }
        assert_eq!(
            merge(&project, commands).contains(".kb-rs"),
            !has_attributes
        );
        project.write(".gitattributes", attributes);
        project.ok("kb-rs generate");
        assert_eq!(project.tree(), after(commands).tree());
    }
}

#[test]
fn branches_that_each_change_a_setting_merge() {
    needs!("git");
    for commands in [
        [
            "kb-rs edit --webhook-port 10250",
            "kb-rs edit --certs cert-manager",
        ],
        ["kb-rs edit --host-network", "kb-rs edit --helm"],
        ["kb-rs edit --certs cert-manager", "kb-rs edit --helm"],
    ] {
        let (project, expected) = (Project::init("hooks", ""), after(commands));
        // Git cannot merge neighbouring lines of PROJECT, which the owner can read and resolve.
        let conflicts = merge(&project, commands);
        assert!(
            ["", "PROJECT\n"].contains(&&*conflicts),
            "{commands:?}: {conflicts}"
        );
        project.write("PROJECT", expected.read("PROJECT"));
        project.ok("kb-rs edit");
        assert_eq!(project.tree(), expected.tree(), "{commands:?}");
    }
}

#[test]
fn what_kb_rs_stores_is_a_few_files_that_a_search_passes_over() {
    let project = Project::init("acme-rules", "--helm");
    project.ok("kb-rs create webhook --kind Pod");
    let mut stored = project.tree();
    stored.retain(|path, _| path.starts_with(".kb-rs/") && !path.ends_with('/'));
    assert!((1..=6).contains(&stored.len()), "{:?}", stored.keys());
    for word in [
        "acme-rules",
        "example.com",
        "replicas:",
        "failurePolicy",
        "core_v1_pod",
    ] {
        assert!(stored.values().all(|text| !text.contains(word)), "{word}");
    }
}

#[test]
fn the_api_folders_come_and_go_with_the_apis() {
    let project = Project::init("hooks", "");
    project.replace("src/main.rs", "mod state;", "mod config;\nmod state;");
    assert!(!project.has("src/api") && !project.has("config/crd"));
    let before = project.tree();

    project.ok("kb-rs create api --group shop --version v1 --kind Widget --make=false");
    assert_contains(&project.read("src/main.rs"), "\nmod api;\nmod config;\n");
    // What a build would have written.
    project.write(
        "config/crd/bases/shop.example.com_widgets.yaml",
        format!(
            "# {}\nmetadata: {{name: widgets.shop.example.com}}\n",
            kb_rs::render::GENERATED
        ),
    );
    project.ok("kb-rs edit");
    assert!(project.has("config/crd/kustomization.yaml"));

    project.ok("rm -r src/api/shop_example_com_v1_widget.rs config/samples");
    project.ok("kb-rs generate");
    project.write("Cargo.toml", &before["Cargo.toml"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn each_file_under_config_starts_by_saying_what_it_is_for() {
    for certs in ["self", "cert-manager", "provided"] {
        let project = Project::init("hooks", &format!("--certs {certs}"));
        project.ok("kb-rs create api --group shop --version v1 --kind Widget --make=false");
        for (path, text) in project.tree() {
            let first = text
                .lines()
                .find(|it| !it.contains(kb_rs::render::GENERATED));
            let is_config = path.starts_with("config/") && !path.ends_with('/');
            assert!(
                !is_config || first.is_some_and(|it| it.starts_with("# ")),
                "{path}"
            );
        }
    }
}
