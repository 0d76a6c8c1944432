//! kubebuilder's `PROJECT`, in any of its versions.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::model::catalogue::{BUILT_IN, Resource};
use crate::model::names::Kind;
use crate::plan::MAX_FILE_SIZE;
use crate::{text, yaml};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectFile {
    pub domain: String,
    pub project_name: String,
    pub resources: Vec<Entry>,
    version: Value,
    format_version: Option<Value>,
}

/// One version of a kind.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    group: String,
    domain: String,
    pub version: String,
    pub kind: String,
    plural: Option<String>,
    /// The Go package of its types.
    pub path: String,
    /// Present if the project defines the kind.
    pub api: Option<Api>,
    controller: bool,
    controllers: Vec<Value>,
    pub webhooks: Webhooks,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Api {
    namespaced: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Webhooks {
    pub defaulting: bool,
    pub validation: bool,
    pub conversion: bool,
    pub spoke: Vec<String>,
}

impl ProjectFile {
    /// A project that has no such file gets an empty one.
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join("PROJECT");
        if !path.is_file() {
            return Ok(Self::default());
        }
        let documents = yaml::parse_all::<Self>(&text::read(&path, MAX_FILE_SIZE)?);
        let mut file = documents
            .with_context(|| format!("{} is not a kubebuilder PROJECT", path.display()))?
            .pop()
            .unwrap_or_default();
        ensure!(
            file.format_version.is_none(),
            "{} is a kb-rs project already; pass a Go project to --from",
            root.display()
        );
        // Before version 3, an entry was only the names of one of the project's own kinds.
        if file.version == "2" || file.version == "3-alpha" {
            for entry in file.resources.iter_mut().filter(|it| it.domain.is_empty()) {
                entry.domain.clone_from(&file.domain);
                entry.api.get_or_insert(Api { namespaced: true });
            }
        }
        Ok(file)
    }
}

impl Entry {
    pub fn has_controller(&self) -> bool {
        self.controller || !self.controllers.is_empty()
    }

    /// The kind as the entry describes it, unless its names are not valid.
    pub fn resource(&self) -> Option<Resource> {
        let built_in = BUILT_IN.iter().find(|it| {
            self.api.is_none()
                && self.path.starts_with("k8s.io/api/")
                && it.subresource.is_none()
                && it.group.spoken().split('.').next() == self.group.split('.').next()
                && (&*it.kind, &*it.version) == (&*self.kind, &*self.version)
        });
        if built_in.is_some() {
            return built_in.cloned();
        }
        let kind: Kind = self.kind.parse().ok()?;
        let plural = (self.plural.as_ref()).map_or_else(|| kind.guess_plural(), |it| it.parse());
        let group = format!("{}.{}", self.group, self.domain);
        Some(Resource::custom(
            group.trim_matches('.').parse().ok()?,
            self.version.parse().ok()?,
            kind,
            plural.ok()?,
            self.api.as_ref().is_none_or(|api| api.namespaced),
            None,
        ))
    }
}
