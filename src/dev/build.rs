//! From a project's source to what runs and what is installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::input::{self, Depth};
use crate::model::blueprint::Blueprint;
use crate::model::crd::is_crd;
use crate::model::settings::{Placement, Settings};
use crate::plan::MAX_FILE_SIZE;
use crate::project::{Project, cargo, generate};

/// Where CRDs are taken from: the project's own, and any that its owner has put beside them.
pub const CRD_FOLDER: &str = "config/crd/bases";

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

        let mut crds = Vec::new();
        let folder = root.join(CRD_FOLDER);
        if folder.is_dir() {
            for file in input::manifests_in(&folder, Depth::Tree)? {
                crds.extend(
                    input::read_file(&file, MAX_FILE_SIZE)?
                        .into_iter()
                        .filter(is_crd),
                );
            }
        }
        Ok(Self {
            placement: generate::placement(&project.plan(), &project.settings)?,
            settings: project.settings,
            blueprint,
            crds,
            binary,
        })
    }
}
