//! The Dockerfile and the image's make targets, run by buildah on stand-in base images.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{
    Cluster, Project, Ran, assert_contains, command, projects_target, repository, run,
};

/// A container tool with a store of its own, beside a project.
pub struct Engine<'a> {
    project: &'a Project,
    folder: PathBuf,
}

impl<'a> Engine<'a> {
    /// Makes the base images that the project's Dockerfile names.
    pub fn new(project: &'a Project) -> Self {
        project.share_builds();
        // Brings the borrowed lock file up to date.
        project.ok("cargo tree --depth 0");
        let folder = project.root.parent().unwrap().with_file_name("engine");
        fs::create_dir_all(&folder).unwrap();
        let engine = Self { project, folder };
        engine.program("engine", include_str!("image/engine.sh"));
        for name in ["cargo", "rustup", "apt-get"] {
            engine.program(&format!("rust/{name}"), include_str!("image/rust.sh"));
        }
        engine.program("bases", include_str!("image/bases.sh"));
        engine.run("bases").ok();
        engine
    }

    /// Programs that only note their calls, for those that cannot run in a test.
    fn recording(project: &'a Project) -> Self {
        let folder = project.root.parent().unwrap().with_file_name("engine");
        fs::create_dir_all(folder.join("log")).unwrap();
        let engine = Self { project, folder };
        // Docker has no builder yet.
        let record = r#"#!/bin/sh
            echo "${0##*/} $*" >> "$ENGINE/log/calls"
            [ "$1 $2" != "buildx inspect" ]"#;
        for name in ["engine", "kind", "k3d", "minikube", "recorded-kb-rs"] {
            engine.program(name, record);
        }
        engine
    }

    fn program(&self, name: &str, script: &str) {
        // Written by another process, as a file that a thread has open for writing cannot be run.
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        run(command(&self.folder, "tee").arg(&path), script).ok();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn run(&self, line: &str) -> Ran {
        let shell = r#"sh -c 'PATH=$ENGINE:$PATH exec "$@"' sh"#;
        run(
            command(&self.project.root, &format!("{shell} {line}"))
                .env("ENGINE", &self.folder)
                .env("SHARED_TARGET", projects_target())
                .env("CONTAINER_TOOL", "engine"),
            "",
        )
    }

    /// What the stand-ins were asked since the last call.
    fn calls(&self) -> String {
        let log = self.folder.join("log/calls");
        let calls = fs::read_to_string(&log).unwrap();
        fs::write(log, "").unwrap();
        calls
    }

    fn config(&self, image: &str) -> Value {
        let text = self
            .run(&format!("engine inspect --type image {image}"))
            .ok();
        serde_json::from_str::<Value>(&text).unwrap()["OCIv1"].take()
    }

    /// Runs `make docker-build`, and gives the image's entry point.
    pub fn build(&self) -> PathBuf {
        self.run("make docker-build IMG=localhost/built:1").ok();
        let config = self.config("localhost/built:1");
        assert_eq!(config["architecture"], "amd64");
        assert_eq!(config["config"]["User"], "65532:65532");
        let container = self.run("engine from --pull=never localhost/built:1").ok();
        let root = self.run(&format!("engine mount {container}")).ok();
        Path::new(root.trim()).join(&config["config"]["Entrypoint"][0].as_str().unwrap()[1..])
    }
}

#[test]
fn the_image_holds_the_server_for_each_platform_and_reuses_its_dependencies() {
    needs!("buildah");
    let project = Project::init("context/imaged", "");
    project.ok("kb-rs create webhook --kind Pod --programmatic-validation");
    let engine = Engine::new(&project);
    let compile = "cargo build --release --target x86_64-unknown-linux-gnu --locked";

    let server = engine.build();
    assert_eq!(engine.calls().matches(compile).count(), 2);
    assert_contains(
        &run(command(&project.root, "env").arg(server).arg("--help"), "").ok(),
        "--webhook-cert-path",
    );

    project.write_rule(
        "validate_core_v1_pod",
        r#"tracing::info!("an edited rule");"#,
    );
    let server = fs::read(engine.build()).unwrap();
    assert_eq!(engine.calls().matches(compile).count(), 1);
    assert!(String::from_utf8_lossy(&server).contains("an edited rule"));

    // The second push must not carry the first one's images.
    for (platforms, expected) in [
        ("", json!(["amd64", "arm64"])),
        ("PLATFORMS=linux/arm64", json!(["arm64"])),
    ] {
        engine
            .run(&format!(
                "make docker-buildx IMG=example.com/imaged:1 {platforms}"
            ))
            .ok();
        let pushed = fs::read(engine.folder.join("log/pushed")).unwrap();
        let pushed: Value = serde_json::from_slice(&pushed).unwrap();
        let images = pushed["manifests"].as_array().unwrap().iter();
        let mut cpus: Vec<_> = images
            .map(|image| image["platform"]["architecture"].as_str())
            .collect();
        cpus.sort();
        assert_eq!(json!(cpus), expected);
    }
    let calls = engine.calls();
    assert_contains(&calls, "push docker://example.com/imaged:1");
    assert_contains(&calls, "rustup target add aarch64-unknown-linux-gnu");
    assert_contains(&calls, "--target aarch64-unknown-linux-gnu --locked");
    assert_contains(&calls, "linker = 'aarch64-linux-gnu-gcc'");
    if cfg!(target_arch = "x86_64") {
        assert_contains(&calls, "--no-install-recommends g++-aarch64-linux-gnu");
    }

    engine
        .run("make docker-build PLATFORM=linux/mips64le")
        .fails("no compiler is set up for mips64le");
    project.replace("Cargo.toml", "version = \"0.1.0\"", "version = \"0.2.0\"");
    engine.run("make docker-build").fails("--locked was passed");
}

#[test]
fn a_project_without_a_copy_builds_its_image_from_a_git_repository() {
    needs!("buildah");
    needs!("git");
    // The same place and date each time give the same commit, which cargo need not compile again.
    let origin = projects_target().join("runtime-origin");
    let publish = r#"rm -rf "$1" && mkdir -p "$1/src" && cd "$1" && touch src/lib.rs
        cp -R "$0/Cargo.toml" "$0/runtime" . && git init -q && git add -A
        git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm all
        git -c tag.gpgsign=false tag "v$2""#;
    let date = "2020-01-01T00:00:00Z";
    run(
        command(repository(), "bash -euc")
            .arg(publish)
            .args([repository(), &origin])
            .arg(kb_rs::VERSION)
            .envs([("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]),
        "",
    )
    .ok();

    let url = url::Url::from_directory_path(origin).unwrap();
    let project = Project::init("context/from-git", &format!("--runtime {url}"));
    project.ok("kb-rs create webhook --kind Pod --programmatic-validation");
    let server = Engine::new(&project).build();
    assert!(!project.has("kb-runtime"));
    assert_contains(&project.read("Cargo.lock"), "source = \"git+file://");
    assert_contains(
        &run(command(&project.root, "env").arg(server).arg("--help"), "").ok(),
        "--webhook-cert-path",
    );
}

#[test]
fn deploy_local_loads_a_new_image_for_the_nodes_cpu_and_deploys_it() {
    needs_cluster!();
    let project = Project::init("context/local", "");
    let engine = Engine::recording(&project);
    let cluster = Cluster::start();
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "a"},
        "status": {"nodeInfo": {"architecture": "arm64"}},
    });
    cluster.feed("create", node).ok();
    let config = cluster
        .run_in(&project, "kubectl config view --raw --minify --output json")
        .ok();
    let mut config: Value = serde_json::from_str(&config).unwrap();
    let mut deploy = |context: &str, provider: &str| {
        config["current-context"] = json!(context);
        config["contexts"][0]["name"] = json!(context);
        config["contexts"][0]["context"]["extensions"] =
            json!([{"name": "context_info", "extension": {"provider": provider}}]);
        project.write("kubeconfig", config.to_string());
        engine.run("env KUBECONFIG=kubeconfig make deploy-local KB_RS=recorded-kb-rs")
    };

    let mut images = std::collections::BTreeSet::new();
    for (context, provider, load) in [
        ("kind-dev", "", "kind load image-archive --name dev /"),
        ("k3d-dev", "", "k3d image import --cluster dev /"),
        (
            "a;b",
            "minikube.sigs.k8s.io",
            "minikube image load --profile a;b /",
        ),
    ] {
        let printed = deploy(context, provider).ok();
        let calls = engine.calls();
        let (_, rest) = calls
            .split_once("build --platform linux/arm64 --tag ")
            .unwrap();
        let image = rest.split(' ').next().unwrap().to_owned();
        assert_contains(&printed, &format!("deploy IMG={image}"));
        assert_contains(calls.split_once(load).unwrap().1, "recorded-kb-rs deploy");
        assert!(images.insert(image), "{images:?}");
    }
    deploy("production", "").fails("production is not a kind, k3d or minikube cluster");
    assert_eq!(engine.calls(), "recorded-kb-rs generate\n");
}

#[test]
fn docker_builds_for_many_platforms_in_a_builder_that_can() {
    let project = Project::init("context/many", "");
    let engine = Engine::recording(&project);
    engine
        .run("make docker-buildx 'IMG=a;b' 'BUILDER=c d'")
        .ok();
    assert_contains(
        &engine.calls(),
        "engine buildx create --name c d --driver docker-container\n\
         engine buildx build --builder c d --push --platform linux/amd64,linux/arm64 --tag a;b ",
    );
}
