//! kb-rs installed the ways that users install it, with its source gone.

use std::path::Path;

use crate::support::{Cluster, Project, assert_contains, command, pod, repository, run};

/// Installs from `source` into `home`. This repository's compiled dependencies are reused.
fn install(home: &Project, source: &str) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("installed");
    let line = format!("cargo install --debug --locked --force --root . {source}");
    run(
        command(&home.root, &line).env("CARGO_TARGET_DIR", target),
        "",
    )
    .ok();
}

#[test]
fn from_the_package_and_from_git_it_makes_projects_that_serve() {
    needs!("git");
    let home = Project::empty("home");
    // A copy of the working tree, so that what is not committed yet is tested too.
    let copy = "mkdir checkout && (cd \"$0\" && git ls-files -coz --exclude-standard | tar --null --ignore-failed-read -T - -cf -) | tar -C checkout -xf -";
    run(
        command(&home.root, "bash -euc").arg(copy).arg(repository()),
        "",
    )
    .ok();
    for step in ["init -q", "add -A", "commit -q -m all"] {
        home.ok(&format!("git -C checkout -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false {step}"));
    }
    home.ok("cargo package --workspace --no-verify --locked --manifest-path checkout/Cargo.toml --target-dir packed");
    let runtime = home.ok(&format!(
        "tar -tzf packed/package/kb-runtime-{}.crate",
        kb_rs::VERSION
    ));
    for file in ["LICENSE", "README.md", "src/conversion/mod.rs"] {
        assert_contains(&runtime, file);
    }
    let package = format!("kb-rs-{}", kb_rs::VERSION);
    home.ok(&format!("tar -xzmf packed/package/{package}.crate"));

    install(&home, &format!("--path {package}"));
    home.ok("mv bin/kb-rs from-package");
    install(
        &home,
        &format!("--git file://{}/checkout kb-rs", home.root.display()),
    );
    home.ok("mv bin/kb-rs from-git");
    home.ok(&format!("rm -rf checkout packed {package}"));

    // Inside another workspace, under a path with a space and an accent.
    let [project, twin] = ["from-package", "from-git"].map(|binary| {
        let project = Project::empty("mon café/installed");
        project.write("../Cargo.toml", "[workspace]\nmembers = []\n");
        for line in ["init --helm", "create webhook --kind Pod"] {
            project.ok(&format!("{}/{binary} {line}", home.root.display()));
        }
        project
    });
    assert_eq!(project.tree(), twin.tree());
    project.ok("kb-rs generate --check");

    project.write_rule(
        "validate_core_v1_pod",
        r#"if pod.name_any() == "bad" { return Err(deny("no bad Pods")); }"#,
    );
    for (path, text) in project
        .tree()
        .iter()
        .filter(|(path, _)| !path.ends_with('/'))
    {
        project.write(path, text.replace('\n', "\r\n"));
    }
    project.build();
    project.ok("cargo test");

    needs_cluster!();
    let cluster = Cluster::start();
    cluster.install(&project);
    cluster
        .feed("create", pod("bad", "app:1"))
        .fails("no bad Pods");
}
