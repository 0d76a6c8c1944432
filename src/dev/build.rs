//! From a project's source to what runs and what is installed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::model::blueprint::Blueprint;
use crate::model::settings::{Placement, Settings};
use crate::project::{Project, cargo, generate};
use crate::yaml;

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

        let plan = project.plan();
        let mut crds = Vec::new();
        for path in plan.files_under(CRD_FOLDER)? {
            if [".yaml", ".yml", ".json"]
                .iter()
                .any(|end| path.ends_with(end))
            {
                let text = plan.read(&path)?.unwrap_or_default();
                crds.extend(
                    yaml::parse_all::<Value>(&text)
                        .with_context(|| format!("cannot parse {path}"))?,
                );
            }
        }
        crds.retain(|object| object["kind"] == "CustomResourceDefinition");
        Ok(Self {
            placement: generate::placement(&plan, &project.settings)?,
            settings: project.settings,
            blueprint,
            crds,
            binary,
        })
    }
}
