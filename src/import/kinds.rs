//! The Go project's custom resources. It goes on owning them, so they come over as `--crd` would.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{GoProject, Worklist};
use crate::model::blueprint::Blueprint;
use crate::model::catalogue::Resource;
use crate::model::crd::{Crd, is_crd};
use crate::plan::Plan;
use crate::project::add;
use crate::scaffold::api;
use crate::scaffold::imported::Imported;
use crate::yaml;

#[derive(Default)]
pub struct Kinds {
    /// Every version of every kind, with the type that it would get.
    pub resources: Vec<Resource>,
    /// The CRDs that were found, by name.
    crds: BTreeMap<String, Value>,
    /// The versions that need types, by CRD and version, and whether each is converted.
    used: BTreeMap<(String, String), (Resource, bool)>,
}

impl Kinds {
    /// The CRDs among the project's manifests, then the kinds that only `PROJECT` has.
    pub fn read(go: &GoProject, work: &mut Worklist) -> Self {
        let mut kinds = Self::default();
        let is_generated = |path: &str| path.contains("crd/bases/");
        let mut files = Vec::from_iter(&go.manifests);
        files.retain(|(_, text)| text.contains("openAPIV3Schema"));
        // The first copy of a CRD is used, and those in bundles and charts may be stale.
        files.sort_by_key(|(path, _)| (!is_generated(path), !path.starts_with("config/")));
        for (path, text) in files {
            // Elsewhere, a file that cannot be read is a patch or a chart's template.
            if let Err(error) = kinds.add_crds(text)
                && is_generated(path)
            {
                work.left_behind.push(format!("{path}: {error:#}"));
            }
        }
        let own = (go.project_file.resources.iter()).filter(|entry| entry.api.is_some());
        for resource in own.filter_map(|entry| entry.resource()) {
            let is_known = kinds.resources.iter().any(|it| {
                (&it.group, &it.kind) == (&resource.group, &resource.kind)
                    && (it.version == resource.version || kinds.crds.contains_key(&it.crd_name()))
            });
            if !is_known && resource.group.contains('.') {
                kinds.add(resource);
            }
        }
        kinds
    }

    fn add_crds(&mut self, text: &str) -> Result<()> {
        for crd in yaml::parse_all::<Value>(text)?.into_iter().filter(is_crd) {
            let versions = Crd::from_json(&crd)?.versions;
            let name = versions[0].resource.crd_name();
            if !self.crds.contains_key(&name) && versions.iter().all(|it| it.schema.is_object()) {
                versions.into_iter().for_each(|it| self.add(it.resource));
                self.crds.insert(name, crd);
            }
        }
        Ok(())
    }

    fn add(&mut self, mut resource: Resource) {
        resource.rust_type = api::rust_type(&resource).ok();
        self.resources.push(resource);
    }

    /// Notes that a stub takes `resource`, if that is one of these kinds.
    pub fn use_type(&mut self, resource: &Resource, is_converted: bool) {
        let key = |it: &Resource| (it.crd_name(), it.version.to_string());
        if let Some(main) = self.resources.iter().find(|it| key(it) == key(resource)) {
            self.used
                .entry(key(main))
                .or_insert((main.clone(), false))
                .1 |= is_converted;
        }
    }

    /// Plans the types that stubs take, and copies of their CRDs.
    pub fn plan(&self, plan: &mut Plan, work: &mut Worklist) -> Result<()> {
        let before = Blueprint::default();
        for ((name, _), (resource, is_converted)) in &self.used {
            let found = self.crds.get(name);
            let crd = found.cloned().unwrap_or_else(|| without_fields(resource));
            let mut imported = Imported::pick(&[crd], None, Some(&resource.version))?;
            imported.is_converted = *is_converted;
            add::imported_types(plan, &before, &imported)?;
            if found.is_some() {
                add::imported_crd(plan, &before, &imported)?;
            }
        }
        let mut untyped = Vec::from_iter(self.used.keys().map(|(name, _)| name.as_str()));
        untyped.retain(|name| !self.crds.contains_key(*name));
        untyped.dedup();
        if !untyped.is_empty() {
            work.to_check.push(format!(
                "no CRD was found for {}, so `spec` and `status` are maps; for typed fields, run \
                 `make manifests` in the Go project and import it again",
                untyped.join(", ")
            ));
        }
        Ok(())
    }
}

/// A CRD for `resource` whose `spec` and `status` may hold anything.
fn without_fields(resource: &Resource) -> Value {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": open, "status": open}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.crd_name()},
        "spec": {
            "group": resource.group,
            "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": resource.kind, "plural": resource.plural},
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}
