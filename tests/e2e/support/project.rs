//! A project in a temporary folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kb_rs::scaffold::runtime;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Ran, assert_contains, command, documents, items, projects_target, repository, run};

pub struct Project {
    /// Names the binary, so each test that builds one needs its own.
    pub name: String,
    pub root: PathBuf,
    _parent: Option<TempDir>,
}

impl Project {
    /// An empty folder at `path` within a new temporary one.
    pub fn empty(path: &str) -> Self {
        let parent = tempfile::tempdir().unwrap();
        let root = parent.path().canonicalize().unwrap().join(path);
        fs::create_dir_all(&root).unwrap();
        Self {
            name: kb_rs::model::names::slug(path.rsplit('/').next().unwrap()),
            root,
            _parent: Some(parent),
        }
    }

    /// The result of `kb-rs init --domain example.com` with `flags`.
    pub fn init(name: &str, flags: &str) -> Self {
        let project = Self::empty(name);
        project.ok(&format!("kb-rs init --domain example.com {flags}"));
        project
    }

    /// The project that `examples/<name>` describes.
    pub fn example(name: &str) -> Self {
        Self::from_recipe(&repository().join("examples").join(name))
    }

    /// The project that a folder in the format of `examples/` describes.
    pub fn from_recipe(recipe: &Path) -> Self {
        let project = Self::empty(recipe.file_name().unwrap().to_str().unwrap());
        run(
            command(&project.root, "bash")
                .arg(repository().join("examples/scaffold.sh"))
                .arg(recipe)
                .arg(&project.root),
            "",
        )
        .ok();
        project.share_builds();
        project
    }

    /// Moves it to where the next run clears it away, for a static, which nothing drops.
    pub fn kept(self) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&self.name);
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        run(command(&self.root, "cp -Rp .").arg(&root), "").ok();
        Self {
            root,
            name: self.name,
            _parent: None,
        }
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut command(&self.root, line), "")
    }

    /// Runs `line`, asserts success, and gives stdout.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).ok()
    }

    /// Asserts that `line` is an error for `reason` and changes nothing. Gives stderr.
    #[track_caller]
    pub fn refuses(&self, line: &str, reason: &str) -> String {
        let before = self.tree();
        let stderr = self.run(line).exits(2).stderr;
        assert_contains(&stderr, reason);
        assert!(
            self.tree() == before,
            "`{line}` was refused, but changed the project"
        );
        stderr
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Replaces the first `from` in a file, which must have one.
    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert_contains(&text, from);
        self.write(path, text.replacen(from, to, 1));
    }

    /// The line of a file's first marker.
    #[track_caller]
    pub fn marker(&self, path: &str) -> String {
        let text = self.read(path);
        let line = text.lines().find(|line| line.contains("+kubebuilder"));
        line.expect("a marker").to_owned()
    }

    /// Puts `statements` in place of the `TODO` line of `src/webhooks/<module>.rs`.
    #[track_caller]
    pub fn write_rule(&self, module: &str, statements: &str) {
        let path = format!("src/webhooks/{module}.rs");
        let text = self.read(&path);
        self.replace(
            &path,
            text.lines()
                .find(|line| line.trim().starts_with("// TODO(user)"))
                .expect("a TODO line"),
            statements,
        );
    }

    /// Every file and folder, by path; a folder's ends in `/`.
    pub fn tree(&self) -> BTreeMap<String, String> {
        let entries = WalkDir::new(&self.root)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
            .map(Result::unwrap);
        let describe = |entry: walkdir::DirEntry| {
            let path = entry
                .path()
                .strip_prefix(&self.root)
                .unwrap()
                .display()
                .to_string();
            if entry.file_type().is_dir() {
                (path + "/", String::new())
            } else {
                (
                    path,
                    String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned(),
                )
            }
        };
        entries.map(describe).collect()
    }

    /// The webhooks of `config/webhook/manifests.yaml`, mutators first.
    pub fn webhooks(&self) -> Vec<Value> {
        documents(&self.read("config/webhook/manifests.yaml"))
            .iter()
            .flat_map(|configuration| items(&configuration["webhooks"]))
            .cloned()
            .collect()
    }

    /// What `kustomize build` makes of `folder`.
    #[track_caller]
    pub fn kustomize(&self, folder: &str) -> Vec<Value> {
        documents(&self.ok(&format!("kustomize build {folder}")))
    }

    /// Lets this project reuse what others have compiled. Call it before anything builds.
    ///
    /// Versions come from the repository's lock file. Cargo judges kb-runtime by its version and
    /// its files' ages, so the version is made to follow the contents, and the files are made old.
    pub fn share_builds(&self) {
        let is_first_call = !self.has("Cargo.lock");
        if is_first_call {
            fs::copy(
                repository().join("Cargo.lock"),
                self.root.join("Cargo.lock"),
            )
            .unwrap();
        }
        if !self.has("kb-runtime") {
            return;
        }
        let whole = runtime::files(&Vec::from_iter(runtime::FEATURES));
        let is_current = |path: &str| whole.get(path) == Some(&self.read(path));
        if is_first_call {
            // Copies with and without a feature get one version, since a project may gain it later.
            let recorded = self.read(".kb-rs/runtime.sha256");
            let mut paths = recorded.lines().filter_map(|line| line.split("  ").nth(1));
            let digest = if paths.all(is_current) {
                kb_rs::text::digest(&format!("{whole:?}"))
            } else {
                kb_rs::text::digest(&recorded)
            };
            let manifest = self.read("kb-runtime/Cargo.toml");
            let version = manifest.lines().find(|line| line.starts_with("version = "));
            let following = format!("version = \"0.0.0+{}\"", &digest[..16]);
            self.replace("kb-runtime/Cargo.toml", version.unwrap(), &following);
        }
        for entry in WalkDir::new(self.root.join("kb-runtime")) {
            let file = entry.unwrap().into_path();
            let path = file.strip_prefix(&self.root).unwrap().to_str().unwrap();
            if is_first_call || (file.is_file() && is_current(path)) {
                let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
                File::open(&file).unwrap().set_modified(long_ago).unwrap();
            }
        }
    }

    /// Builds the server, which must give no warning.
    #[track_caller]
    pub fn build(&self) -> PathBuf {
        self.share_builds();
        let stderr = self.run("cargo build").exits(0).stderr;
        assert!(!stderr.contains("warning"), "{stderr}");
        projects_target().join("debug").join(&self.name)
    }

    /// Asserts that the project passes its own lints and tests, and gives the tests' output.
    #[track_caller]
    pub fn assert_clean(&self) -> String {
        self.share_builds();
        self.ok("cargo fmt --all --check");
        self.ok("make lint test")
    }
}
