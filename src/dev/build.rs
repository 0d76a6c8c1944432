//! From a project's source to what runs and what is installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::input::Object;
use crate::model::blueprint::Blueprint;
use crate::model::settings::{Placement, Settings};
use crate::project::{Project, cargo, crds, generate};

/// One state of a project that compiles.
pub struct Build {
    pub settings: Settings,
    pub placement: Placement,
    pub blueprint: Blueprint,
    pub crds: Vec<Value>,
    pub binary: PathBuf,
}

impl Build {
    /// Regenerates and compiles the project at `root`, leaving it unlocked while cargo works.
    pub fn new(root: &Path) -> Result<Self> {
        let blueprint = generate::refresh(&Project::open(root)?)?;
        let binary = cargo::build(root)?;
        let project = Project::open(root)?;
        generate::refresh_crds(&project, &blueprint, &binary)?;

        Ok(Self {
            placement: generate::placement(&project.plan(), &project.settings)?,
            settings: project.settings,
            blueprint,
            crds: crds::read(root)?.iter().map(Object::json).collect(),
            binary,
        })
    }
}
