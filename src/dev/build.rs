//! From a project's source to what runs and what is installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::input::Object;
use crate::model::blueprint::Blueprint;
use crate::model::settings::{Placement, Settings};
use crate::project::policy::PolicyFile;
use crate::project::{Project, cargo, crds, generate};
use crate::shared::policy::Policy;

/// One state of a project that compiles.
pub struct Build {
    pub settings: Settings,
    pub placement: Placement,
    pub blueprint: Blueprint,
    pub crds: Vec<Value>,
    pub binary: PathBuf,
    pub policy_file: PolicyFile,
    pub policy: Policy,
}

impl Build {
    /// Regenerates and compiles the project at `root`, leaving it unlocked while cargo works.
    pub fn new(root: &Path, policy_path: Option<&Path>) -> Result<Self> {
        let blueprint = generate::refresh(&Project::open(root)?)?;
        let binary = cargo::build(root)?;
        let project = Project::open(root)?;
        generate::refresh_crds(&project, &blueprint, &binary)?;

        let policy_file = PolicyFile::choose(policy_path, root)?;
        Ok(Self {
            policy: policy_file.check(&blueprint, || Ok(binary.clone()))?,
            policy_file,
            placement: generate::placement(&project.plan(), &project.settings)?,
            settings: project.settings,
            blueprint,
            crds: crds::read(root)?.iter().map(Object::json).collect(),
            binary,
        })
    }
}
