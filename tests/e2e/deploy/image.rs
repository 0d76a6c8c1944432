//! The Dockerfile, replayed without a container engine.

use std::path::PathBuf;

use crate::support::{Project, assert_contains, command, projects_target, run};

/// Runs the `COPY`, `WORKDIR` and `RUN` steps under a temporary root, and gives the entry point.
pub fn replay_dockerfile(project: &Project) -> PathBuf {
    project.share_builds();
    let dry_run = project.ok("make -n docker-build");
    let context = project
        .root
        .join(dry_run.split_whitespace().last().unwrap());
    let root = project.root.parent().unwrap().with_file_name("image");
    let (mut workdir, mut entry_point) = (root.clone(), None);
    let shell = |folder: &PathBuf, script: &str| {
        // A debug build stands in for the release one, so that compiled dependencies are reused.
        let cargo = format!(
            "cargo() {{ command cargo build && mkdir -p target/release && cp \"$CARGO_TARGET_DIR/debug/{}\" target/release/; }}",
            project.name
        );
        run(
            command(folder, "bash -euc")
                .arg(format!("{cargo}; {script}"))
                .env("ROOT", &root)
                .env("CARGO_TARGET_DIR", projects_target()),
            "",
        )
        .ok();
    };
    for step in project
        .read("Dockerfile")
        .replace("\\\n", " ")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (instruction, rest) = step.split_once(' ').unwrap();
        match instruction {
            "WORKDIR" => {
                workdir = root.join(&rest.trim_matches('"')[1..]);
                std::fs::create_dir_all(&workdir).unwrap();
            }
            "COPY" if rest.starts_with("--from=build") => shell(
                &root,
                &format!("cp {}", rest["--from=build".len()..].replace(" /", " ./")),
            ),
            "COPY" => {
                let (sources, target) = rest.rsplit_once(' ').unwrap();
                let target = target
                    .strip_prefix('/')
                    .map_or(workdir.join(target), |absolute| root.join(absolute));
                std::fs::create_dir_all(&target).unwrap();
                // As for Docker, a folder's contents are copied, with their times.
                shell(
                    &context,
                    &format!(
                        "shopt -s nullglob; for source in {sources}; do [ -f $source ] || source=$source/.; cp -Rp $source '{}'; done",
                        target.display()
                    ),
                );
            }
            "RUN" => {
                let words: Vec<_> = rest
                    .split_whitespace()
                    .filter(|word| !word.starts_with("--mount="))
                    .collect();
                shell(
                    &workdir,
                    &words.join(" ").replace(" /server", " \"$ROOT/server\""),
                );
            }
            "ENTRYPOINT" => entry_point = Some(root.join(&rest.trim_matches(['[', ']', '"'])[1..])),
            "USER" => assert_eq!(rest, "65532:65532"),
            other => assert_eq!(other, "FROM"),
        }
    }
    entry_point.unwrap()
}

#[test]
fn the_dockerfile_builds_the_server_and_not_its_placeholder() {
    let project = Project::init("context/replayed", "");
    project.ok("kb-rs create webhook --kind Pod");
    let server = replay_dockerfile(&project);
    assert_contains(
        &run(command(&project.root, "env").arg(server).arg("--help"), "").ok(),
        "--webhook-cert-path",
    );
}
