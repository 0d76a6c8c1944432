//! Rust types for somebody else's CRD.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{structs, templates};
use crate::model::catalogue::Resource;
use crate::model::names::{Kind, Version};
use crate::model::rust::type_name;
use crate::model::suggest::choose;

/// One version of a CRD.
pub struct Imported {
    /// Its names and scope, with no Rust type yet.
    pub resource: Resource,
    schema: Value,
}

impl Imported {
    /// Picks the CRD for `kind` among `documents`, and its `version`, by default the stored one.
    pub fn pick(
        documents: &[Value],
        kind: Option<&Kind>,
        version: Option<&Version>,
    ) -> Result<Self> {
        let objects = documents.iter().flat_map(|document| {
            document["items"]
                .as_array()
                .map_or(std::slice::from_ref(document), Vec::as_slice)
        });
        let crds: Vec<_> = objects
            .filter(|object| object["kind"] == "CustomResourceDefinition")
            .collect();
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
        ensure!(
            crd["apiVersion"] == "apiextensions.k8s.io/v1",
            "its CRD is not apiextensions.k8s.io/v1; save the current form with `kubectl get crd \
             NAME -o yaml`"
        );

        let spec = &crd["spec"];
        let versions = spec["versions"].as_array().map_or(&[][..], Vec::as_slice);
        let entry = versions.iter().find(|entry| {
            version.map_or(entry["storage"] == true, |version| {
                entry["name"] == **version
            })
        });
        let entry = entry.with_context(|| {
            format!(
                "its CRD has no such version; pass --version and {}",
                choose(
                    "",
                    versions.iter().filter_map(|entry| entry["name"].as_str())
                )
            )
        })?;
        let text = |value: &Value, field: &str| {
            value
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
                .with_context(|| format!("its CRD has no `{field}`"))
        };
        let resource = Resource::custom(
            text(&spec["group"], "spec.group")?.parse()?,
            text(&entry["name"], "spec.versions.name")?.parse()?,
            text(&spec["names"]["kind"], "spec.names.kind")?.parse()?,
            text(&spec["names"]["plural"], "spec.names.plural")?.parse()?,
            text(&spec["scope"], "spec.scope")? == "Namespaced",
            None,
        );
        Ok(Self {
            resource,
            schema: entry["schema"]["openAPIV3Schema"].clone(),
        })
    }

    /// The text of a file that declares the kind and all its parts.
    pub fn types(&self) -> Result<String> {
        let resource = &self.resource;
        let name = type_name(&resource.kind);
        let structs = structs::for_kind(&name, &self.schema);
        let mut context = super::api::context(resource);
        context["root"] = json!(structs[0]);
        context["structs"] = json!(structs[1..]);
        templates::render("src/api/{imported}.rs", &context)
    }
}
