//! Nothing is lost: to failures, to other commands, to merges, or to how a file was saved.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use kb_rs::plan::Plan;

use crate::support::{Project, alias_bomb, assert_contains, command};

#[test]
fn a_failure_while_writing_leaves_the_project_as_it_was() {
    let project = Project::init("hooks", "");
    // A limit on file size stands in for a full disk.
    project.refuses(
        "bash -c \"trap '' XFSZ; ulimit -f 1; kb-rs create webhook --workloads --name images\"",
        "so nothing was changed",
    );

    let routes = project.root.join("src/webhooks/mod.rs");
    fs::set_permissions(&routes, fs::Permissions::from_mode(0o444)).unwrap();
    project.refuses(
        "kb-rs create webhook --kind Pod",
        "src/webhooks/mod.rs, so nothing was changed: it is read-only",
    );

    let empty = Project::empty("nothing");
    empty.refuses(
        "bash -c \"trap '' XFSZ; ulimit -f 1; kb-rs init a/b\"",
        "so nothing was changed",
    );
}

#[test]
fn a_failure_among_the_renames_takes_back_the_earlier_ones() {
    let project = Project::empty("files");
    project.write("a", "old");
    project.write("b", "old");
    let mut plan = Plan::new(&project.root);
    plan.write("a", "new").unwrap();
    plan.remove("b").unwrap();
    plan.write("c/d", "new").unwrap();
    plan.write("z", "new").unwrap();
    project.write("z", "written by somebody else meanwhile");
    let before = project.tree();
    assert_contains(&plan.apply().err().unwrap().to_string(), "cannot write z");
    assert_eq!(project.tree(), before);
}

/// Runs `line` until its `count`th rename, and kills it there. Says whether it got that far.
fn killed_at(project: &Project, line: &str, count: usize) -> bool {
    let calls = "rename,renameat,renameat2";
    let inject = format!("-e trace={calls} -e inject={calls}:signal=KILL:when={count}");
    project
        .run(&format!("strace -f -o /dev/null {inject} {line}"))
        .status
        != 0
}

#[test]
fn the_next_command_undoes_one_that_was_killed() {
    needs!("strace");
    let line = "kb-rs edit --certs cert-manager --helm --webhook-port 10250";
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.write("Makefile", project.read("Makefile") + "# mine\n");
    let (before, mut count) = (project.tree(), 1);
    let mut seen = Vec::new();
    while killed_at(&project, line, count) {
        seen.push(project.tree());
        assert_contains(
            &project.run("kb-rs generate --check").exits(0).stderr,
            "has now been undone",
        );
        assert!(project.tree() == before, "killed at rename {count}");
        count += 1;
    }
    assert!(count > 10, "it was killed only {count} times");
    let after = project.tree();
    for path in before.keys().filter(|path| after.contains_key(*path)) {
        assert!(
            seen.iter().all(|tree| tree.contains_key(path)),
            "{path} was absent"
        );
    }
}

#[test]
fn an_undo_spares_later_edits_and_can_itself_be_killed() {
    needs!("strace");
    let project = Project::empty("hooks");
    assert!(killed_at(&project, "kb-rs init", 20));
    project.ok("kb-rs init");
    let before = project.tree();
    let line = "kb-rs edit --webhook-port 10250";
    let mut count = 1;
    while killed_at(&project, line, count) && !project.read("PROJECT").contains("10250") {
        project.ok("kb-rs list");
        count += 1;
    }
    let edited = project.read("Makefile") + "# mine\n";
    project.write("Makefile", &edited);
    assert!(killed_at(&project, "kb-rs list", 2));
    project.ok("kb-rs list");
    assert_eq!(project.read("Makefile"), edited);
    project.write("Makefile", &before["Makefile"]);
    assert!(project.tree() == before);
}

#[test]
fn edit_and_update_refuse_unresolved_conflicts() {
    let project = Project::init("hooks", "");
    project.replace("Makefile", "--webhook-port=9443", "--webhook-port=1234");
    project.run("kb-rs edit --webhook-port 10250").exits(1);
    for line in [
        "kb-rs edit --webhook-port 10251",
        "kb-rs edit",
        "kb-rs update",
    ] {
        project.refuses(
            line,
            "there are unresolved conflicts in Makefile; keep one side",
        );
    }
}

#[test]
fn ctrl_c_during_the_build_takes_back_create_api() {
    let project = Project::init("hooks", "");
    // This cargo presses Ctrl-C, which reaches kb-rs and cargo alike.
    project.write("../bin/cargo", "#!/bin/sh\nkill -INT $PPID $$\n");
    project.ok("chmod +x ../bin/cargo");
    let before = project.tree();
    let line = "bash -c 'PATH=$PWD/../bin:$PATH exec kb-rs create api --group shop --kind Widget'";
    project.run(line).exits(130);
    assert!(project.tree() == before);
}

#[test]
fn commands_at_once_all_take_effect() {
    let project = Project::init("hooks", "");
    let kinds = [
        "Pod",
        "Secret",
        "Service",
        "Job",
        "Role",
        "Ingress",
        "Lease",
        "ConfigMap",
    ];
    let start = |kind| {
        command(
            &project.root,
            &format!("kb-rs create webhook --kind {kind}"),
        )
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
    };
    for mut child in kinds.map(start) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(project.webhooks().len(), 2 * kinds.len());
    project.ok("kb-rs generate --check");
}

#[test]
fn generate_repairs_its_files_after_a_merge() {
    needs!("git");
    let project = Project::init("hooks", "--helm");
    let git = |arguments: &str| {
        project.run(&format!("git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false {arguments}"))
    };
    git("init -q -b trunk").ok();
    for (branch, kind) in [
        ("trunk", "Lease"),
        ("one trunk", "Pod"),
        ("two trunk", "Secret"),
    ] {
        git(&format!("checkout -q -B {branch}")).ok();
        project.ok(&format!("kb-rs create webhook --kind {kind}"));
        git("add -A").ok();
        git("commit -q -m webhook").ok();
    }
    git("merge one").fails("CONFLICT");
    project.ok("kb-rs generate");
    assert_eq!(project.webhooks().len(), 6);
    for (path, text) in project.tree() {
        assert!(!text.contains("<<<<<<<"), "{path}");
    }
}

#[test]
fn a_windows_checkout_is_not_drift_and_keeps_its_line_ends() {
    let project = Project::init("hooks", "--helm");
    project.ok("kb-rs create webhook --kind Pod");
    for (path, text) in project
        .tree()
        .iter()
        .filter(|(path, _)| !path.ends_with('/'))
    {
        let mark = if path == "PROJECT" || path.ends_with("_pod.rs") {
            "\u{feff}"
        } else {
            ""
        };
        project.write(path, format!("{mark}{}", text.replace('\n', "\r\n")));
    }
    project.ok("kb-rs generate --check");
    assert_contains(&project.ok("kb-rs update"), "Nothing to change");
    project.ok("kb-rs delete webhook --kind Pod --defaulting");
    let routes = project.read("src/webhooks/mod.rs");
    assert_eq!(routes.matches('\n').count(), routes.matches("\r\n").count());
}

#[test]
fn generate_keeps_what_it_did_not_write() {
    let project = Project::init("hooks", "");
    project.write(
        "config/mine/copy.yaml",
        project.read("config/webhook/manifests.yaml"),
    );
    project.write("config/crd/bases/mine.yaml", "kind: Mine\n");
    assert_contains(&project.ok("kb-rs generate"), "Nothing to change");
    project.write("config/rbac/role.yaml", "kind: ClusterRole\n");
    project.refuses("kb-rs generate", "would overwrite config/rbac/role.yaml");
}

#[test]
fn a_bad_project_file_is_refused_by_name() {
    let project = Project::init("hooks", "");
    let good = project.read("PROJECT");
    for (text, reason) in [
        (
            good.replace("formatVersion: 2", "formatVersion: 3"),
            "format version 3",
        ),
        (
            "domain: x.io\nlayout:\n- go.kubebuilder.io/v4\nversion: \"3\"\n".to_owned(),
            "Go kubebuilder project",
        ),
        (String::new(), "holds 0"),
        (good.replace("hostNetwork", "hostnetwork"), "hostnetwork"),
        (
            good.replace("projectName: hooks", "projectName: ../../x"),
            "is not a project name",
        ),
        (
            good.replace("webhook: 9443", "webhook: 99999"),
            "bad setting",
        ),
        (format!("{good}<<<<<<< HEAD\n"), "merge conflict"),
        (alias_bomb(), "not valid YAML"),
        ("[".repeat(100_000), "not valid YAML"),
        ("#".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        project.write("PROJECT", text);
        project.refuses("kb-rs generate", reason);
    }
    project.write(
        "PROJECT",
        good.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .chain([0xff])
            .collect::<Vec<_>>(),
    );
    project.refuses("kb-rs generate", "save it as UTF-8");
    project.write("PROJECT", format!("---\n---\n{good}---\n"));
    project.ok("kb-rs generate");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let project = Project::init("hooks", "");
    for line in [
        "kb-rs list",
        "kb-rs completion bash",
        "kb-rs create webhook --kind Pod --defaulting",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&project.root, line)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (
                String::from_utf8_lossy(&output.stderr).as_ref(),
                output.status.code()
            ),
            ("", Some(141)),
            "{line}"
        );
    }
    project.ok("kb-rs generate --check");
}
