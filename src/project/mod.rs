//! A project on disk: finding it, its settings, keeping it in step, and calling cargo.

pub mod add;
mod api_module;
pub mod built;
pub mod cargo;
pub mod crds;
pub mod dependencies;
pub mod generate;
pub mod migrate;
pub mod new;
pub mod policy;
pub mod remove;
pub mod runtime;
pub mod settings_file;
pub mod stubs;
pub mod upgrade;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::settings::Settings;
use crate::plan::{Lock, Plan, undo_unfinished};

/// An open project. No other kb-rs command works on it until this is dropped.
#[derive(Debug)]
pub struct Project {
    /// The folder that holds `PROJECT`.
    pub root: PathBuf,
    /// What `PROJECT` says.
    pub settings: Settings,
    _lock: Lock,
}

/// The error that the working folder is in no project.
#[derive(Debug)]
pub struct NoProject;

impl std::fmt::Display for NoProject {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(
            "there is no PROJECT file in this folder or above it; change to a project, or start \
             one with `kb-rs init`",
        )
    }
}

impl Project {
    /// Opens the project that the working folder is in, whichever kb-rs it was made by.
    pub fn find() -> Result<Self> {
        let here = std::env::current_dir().context("cannot find the working folder")?;
        let root = here
            .ancestors()
            .find(|folder| folder.join(settings_file::PATH).is_file());
        Self::open(root.context(NoProject)?)
    }

    /// As [`Self::find`], but only if this kb-rs's routes and manifests fit the project.
    pub fn find_current() -> Result<Self> {
        let project = Self::find()?;
        upgrade::ensure_current(&project.plan(), &project.settings)?;
        Ok(project)
    }

    /// Opens the project whose `PROJECT` is in `root`.
    pub fn open(root: &Path) -> Result<Self> {
        // Read before locking too, so that another tool's project is refused by name.
        let read = || {
            settings_file::parse(
                &Plan::new(root)
                    .read(settings_file::PATH)?
                    .unwrap_or_default(),
            )
        };
        undo_unfinished(root)?;
        read()?;
        let lock = Lock::acquire(root, || {
            crate::console::note("waiting for another kb-rs command in this project")
        })?;
        // The command that was waited for may have been killed.
        undo_unfinished(root)?;
        Ok(Self {
            root: root.to_owned(),
            settings: read()?,
            _lock: lock,
        })
    }

    /// An empty plan for this project.
    pub fn plan(&self) -> Plan {
        Plan::new(&self.root)
    }
}
