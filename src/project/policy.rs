//! Finding and checking a project's policy files.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use walkdir::WalkDir;

use super::cargo;
use crate::model::blueprint::Blueprint;
use crate::plan::MAX_FILE_SIZE;
use crate::shared::policy::Policy;
use crate::{text, yaml};

/// The policy that `config/default` installs, and that `try` and `dev` use unless given another.
pub const DEFAULT_PATH: &str = "config/default/policy.yaml";

/// The text of a policy, and what messages call it.
#[derive(Clone, Default)]
pub struct PolicyFile {
    /// Its path, or where else it was found.
    pub name: String,
    /// Empty if there is no policy.
    pub text: String,
}

impl PolicyFile {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            name: path.display().to_string(),
            text: text::read(path, MAX_FILE_SIZE)?,
        })
    }

    /// The file that was `given`, or else that of the project at `root`, if it has one.
    pub fn choose(given: Option<&Path>, root: &Path) -> Result<Self> {
        match given {
            Some(path) => Self::read(path),
            None if root.join(DEFAULT_PATH).is_file() => {
                Self::read_in(root, Path::new(DEFAULT_PATH))
            }
            None => Ok(Self::default()),
        }
    }

    fn read_in(root: &Path, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        Ok(Self {
            name,
            ..Self::read(&root.join(path))?
        })
    }

    /// Checks it. Only the project's `binary` can check settings, so it is asked for if there are any.
    pub fn check(
        &self,
        blueprint: &Blueprint,
        binary: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<Policy> {
        let policy = Policy::parse(
            &self.text,
            &blueprint.governed(),
            blueprint.settings_type.is_some(),
        )
        .map_err(|mistake| anyhow!("{}:{mistake}", self.name))?;
        if policy.has_settings {
            let mistake = cargo::check_policy(&binary()?, &self.text)?;
            ensure!(mistake.is_empty(), "{}:{mistake}", self.name);
        }
        Ok(policy)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kustomization {
    config_map_generator: Vec<Generator>,
}

#[derive(Deserialize)]
struct Generator {
    #[serde(default)]
    files: Vec<String>,
    name: String,
}

/// Checks the policy of each kustomization in the project at `root`, whose routes must be fresh.
pub fn check_all(root: &Path, blueprint: &Blueprint) -> Result<()> {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    };
    let entries = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_source)
        .flatten();
    for entry in entries.filter(|entry| entry.file_name() == "kustomization.yaml") {
        // What is wrong with a kustomization is for kustomize to say.
        let parsed = text::read(entry.path(), MAX_FILE_SIZE)
            .and_then(|text| yaml::parse_all::<Kustomization>(&text));
        let generators = parsed
            .into_iter()
            .flatten()
            .flat_map(|it| it.config_map_generator);
        for file in generators
            .filter(|it| it.name.ends_with("policy"))
            .flat_map(|it| it.files)
        {
            let (key, path) = file.split_once('=').unwrap_or((&file, &file));
            if Path::new(key).ends_with("policy.yaml") {
                let path = entry.path().strip_prefix(root)?.with_file_name(path);
                PolicyFile::read_in(root, &path)?.check(blueprint, || cargo::build(root))?;
            }
        }
    }
    Ok(())
}
