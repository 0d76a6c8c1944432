//! Rust types for somebody else's CRD.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{structs, templates};
use crate::model::catalogue::Resource;
use crate::model::crd;
use crate::model::names::{Kind, Version};
use crate::model::rust::type_name;
use crate::model::suggest::choose;

/// One version of a CRD.
pub struct Imported {
    /// Its names and scope, with no Rust type yet.
    pub resource: Resource,
    /// Whether its type must also give its schema, which a conversion needs.
    pub is_converted: bool,
    schema: Value,
    crd: Value,
}

impl Imported {
    /// Picks the CRD for `kind` among `objects`, and its `version`, by default the stored one.
    pub fn pick(objects: &[Value], kind: Option<&Kind>, version: Option<&Version>) -> Result<Self> {
        let crds: Vec<_> = objects.iter().filter(|it| crd::is_crd(it)).collect();
        ensure!(
            !crds.is_empty(),
            "it holds no CustomResourceDefinition; save one with `kubectl get crd NAME -o yaml`"
        );
        let name = |crd: &'_ Value, field: &str| {
            crd["spec"]["names"][field]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        let is_wanted = |crd: &&&Value| {
            kind.is_none_or(|kind| {
                ["kind", "plural"]
                    .iter()
                    .any(|field| name(crd, field).eq_ignore_ascii_case(kind))
            })
        };
        let [crd] = crds.iter().filter(is_wanted).collect::<Vec<_>>()[..] else {
            let kinds: Vec<_> = crds.iter().map(|crd| name(crd, "kind")).collect();
            bail!(
                "--kind must name one of its CRDs; {}",
                choose(
                    kind.map_or("", |kind| kind),
                    kinds.iter().map(String::as_str)
                )
            );
        };
        let versions = crd::Crd::from_json(crd)?.versions;
        let chosen = versions.iter().find(|each| match version {
            Some(version) => each.resource.version == *version,
            None => each.is_stored,
        });
        let chosen = chosen.with_context(|| {
            let names = versions.iter().map(|each| &*each.resource.version);
            format!(
                "its CRD has no such version; pass --version and {}",
                choose("", names)
            )
        })?;
        Ok(Self {
            resource: chosen.resource.clone(),
            is_converted: false,
            crd: Value::clone(crd),
            schema: chosen.schema.clone(),
        })
    }

    /// The text of the project's copy of the whole CRD, without what a cluster added to it.
    pub fn copy(&self) -> Result<String> {
        let mut metadata = json!({"name": self.resource.crd_name()});
        // An API server refuses a CRD in a k8s.io group without this.
        let approval = "api-approved.kubernetes.io";
        if let Some(link) = self.crd["metadata"]["annotations"].get(approval) {
            metadata["annotations"] = json!({approval: link});
        }
        let copy = json!({
            "apiVersion": self.crd["apiVersion"],
            "kind": self.crd["kind"],
            "metadata": metadata,
            "spec": self.crd["spec"],
        });
        Ok(format!(
            "# A copy of someone else's CRD, for `kb-rs try` and `kb-rs dev`. It is never deployed.\n{}",
            crate::yaml::write(&copy)?
        ))
    }

    /// The text of a file that declares the kind and all its parts.
    pub fn types(&self) -> Result<String> {
        let resource = &self.resource;
        ensure!(
            self.schema.is_object(),
            "the CRD has no `schema.openAPIV3Schema` for {}, so there are no types to make; save \
             it with `kubectl get crd NAME -o yaml`",
            resource.version
        );
        let name = type_name(&resource.kind);
        let structs = structs::for_kind(&name, &self.schema);
        let mut context = super::api::context(resource);
        context["root"] = json!(structs[0]);
        context["structs"] = json!(structs[1..]);
        context["crd"] = json!(self.is_converted.then(|| self.crd_literal()));
        templates::render("src/api/{imported}.rs", &context)
    }

    /// A Rust string that holds the CRD as JSON, with this version alone.
    fn crd_literal(&self) -> String {
        let mut spec = self.crd["spec"].clone();
        if let Some(versions) = spec["versions"].as_array_mut() {
            versions.retain(|it| it["name"] == *self.resource.version);
        }
        let crd = json!({"metadata": {"name": self.resource.crd_name()}, "spec": spec});
        format!("{:?}", crd.to_string())
    }
}
