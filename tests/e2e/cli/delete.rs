use crate::support::{Project, assert_contains};

#[test]
fn deleting_undoes_creating() {
    let project = Project::init("hooks", "--helm");
    let before = project.tree();
    for flags in [
        "--kind Deployment",
        "--kind Pod --subresource exec --name audit",
        "--workloads --name images",
        "--kind cm,secret",
        "--group a.example.org --version v1 --kind B",
    ] {
        project.ok(&format!("kb-rs create webhook {flags}"));
        project.ok(&format!("kb-rs delete webhook {flags}"));
        assert_eq!(project.tree(), before, "{flags}");
    }
    project.refuses("kb-rs delete webhook --kind Deployment", "no such webhook");
}

#[test]
fn edited_code_goes_only_with_force() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.write_rule("validate_core_v1_pod", "my_rule();");
    project.refuses(
        "kb-rs delete webhook --kind Pod",
        "validate_core_v1_pod.rs was edited",
    );
    assert_contains(
        &project.ok("kb-rs delete webhook --kind Pod --defaulting"),
        "delete  src/webhooks/mutate_core_v1_pod.rs",
    );
    project.ok("kb-rs delete webhook --kind Pod --force");
    assert!(project.webhooks().is_empty());
}

#[test]
fn a_file_that_holds_another_handler_is_not_deleted() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    let both = project.read("src/webhooks/mutate_core_v1_pod.rs")
        + &project.read("src/webhooks/validate_core_v1_pod.rs");
    project.write("src/webhooks/mutate_core_v1_pod.rs", both);
    std::fs::remove_file(project.root.join("src/webhooks/validate_core_v1_pod.rs")).unwrap();
    project.refuses(
        "kb-rs delete webhook --kind Pod --defaulting --force",
        "also holds `webhooks::mutate_core_v1_pod::validate`",
    );
}

#[test]
fn a_faulty_marker_does_not_protect_its_own_handler() {
    let project = Project::init("hooks", "");
    let [mutator, validator] =
        ["mutate", "validate"].map(|it| format!("src/webhooks/{it}_core_v1_pod.rs"));
    for (from, to) in [
        ("verbs=create", "verbs=crate"),
        (":webhook:", ":webhok:"),
        ("Verdict {", "Verdict {{"),
    ] {
        project.ok("kb-rs create webhook --kind Pod");
        project.replace(&validator, from, to);
        project.refuses("kb-rs delete webhook --kind Pod", "pass --force");
        project.refuses(
            "kb-rs delete webhook --kind Pod --defaulting --force",
            &validator,
        );
        project.ok("kb-rs delete webhook --kind Pod --programmatic-validation --force");
        assert!(!project.has(&validator) && project.has(&mutator));
        assert_eq!(project.webhooks().len(), 1);
    }

    let hidden = project
        .read(&mutator)
        .replace("verbs=create", "verbs=crate")
        .replace("fn mutate", "fn other");
    project.write(&mutator, project.read(&mutator) + &hidden);
    project.refuses("kb-rs delete webhook --kind Pod --force", "crate");
}
