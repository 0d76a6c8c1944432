//! A server that is built, and all that trying objects needs to know of it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde::Deserialize;

use super::policy::PolicyFile;
use super::{Project, cargo, crds, generate};
use crate::input::{self, Object};
use crate::model::blueprint::Blueprint;
use crate::model::exemption::OwnNames;
use crate::model::runtime::interface;
use crate::simulate::Webhooks;
use crate::{VERSION, render, yaml};

/// A project's server, from its source or from a file alone.
pub struct Built {
    /// What its markers say.
    pub blueprint: Blueprint,
    /// The names that `config/default` installs it under.
    pub own_names: OwnNames,
    /// The server.
    pub binary: PathBuf,
    /// Its own CRDs and, from source, the imported ones.
    pub crds: Vec<Object>,
    /// The project's folder, if it was built from source.
    pub root: Option<PathBuf>,
}

/// What `--describe` prints, which `render::description` wrote.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    own_names: OwnNames,
    #[serde(flatten)]
    blueprint: Blueprint,
}

/// The part of a description that every release has.
#[derive(Deserialize)]
struct Provenance {
    version: Version,
}

impl Built {
    /// Regenerates and builds the project that the working folder is in.
    pub fn from_source() -> Result<Self> {
        // The project stays unlocked while cargo works.
        let (root, own_names, blueprint) = {
            let project = Project::find_current()?;
            let blueprint = generate::refresh(&project)?;
            let placement = generate::placement(&project.plan(), &project.settings)?;
            let own_names = blueprint.installed_names(&project.settings, &placement);
            (project.root, own_names, blueprint)
        };
        let binary = cargo::build(&root)?;
        generate::refresh_crds(&Project::open(&root)?, &blueprint, &binary)?;
        Ok(Self {
            crds: crds::read(&root)?,
            root: Some(root),
            blueprint,
            own_names,
            binary,
        })
    }

    /// Asks the server at `path` to describe itself.
    pub fn from_server(path: &Path) -> Result<Self> {
        let (name, binary) = (path.display(), std::path::absolute(path)?);
        let output = Command::new(&binary)
            .arg("--describe")
            .stdin(Stdio::null())
            .output();
        let output = output.with_context(|| {
            format!("cannot run {name}; check that it is executable (`chmod +x`), and built for this system")
        })?;
        let Provenance { version } = serde_json::from_slice(&output.stdout).ok().with_context(|| {
            format!("{name} does not describe its webhooks; give a server that was built with kb-rs 0.2 or later")
        })?;
        ensure!(
            interface(&version) == interface(&VERSION.parse()?),
            "{name} was built with kb-rs {version}, and this is kb-rs {VERSION}; install kb-rs {}, \
             or use a server that matches",
            interface(&version)
        );
        let Description {
            own_names,
            blueprint,
        } = serde_json::from_slice(&output.stdout).with_context(|| {
            format!("cannot read how {name} describes its webhooks; install kb-rs {version}")
        })?;
        let mut crds = Vec::new();
        if !blueprint.own_crds().is_empty() {
            let singles = cargo::print_crds(&binary)?;
            let merged = render::crds::merge_versions(&blueprint, singles, || Ok(Vec::new()))?;
            crds = input::from_text(&format!("the CRDs of {name}"), &yaml::write_all(merged)?)?;
        }
        Ok(Self {
            root: None,
            blueprint,
            own_names,
            binary,
            crds,
        })
    }

    /// Its webhooks as the policy in `file` applies them.
    pub fn under(&self, file: &PolicyFile) -> Result<Webhooks<'_>> {
        let policy = file.check(&self.blueprint, || Ok(self.binary.clone()))?;
        Ok(Webhooks {
            blueprint: self.blueprint.relaxed_by(&policy),
            own_names: &self.own_names,
            binary: &self.binary,
            policy_text: file.text.clone(),
            policy,
        })
    }
}
