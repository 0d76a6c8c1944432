//! Rust types for somebody else's CRD.
//!
//! kopium names the structs and fields. They are printed here, so that every object that the API
//! server can send decodes: a mutator sees objects before they are validated.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::templates;
use crate::model::catalogue::Resource;
use crate::model::names::{Kind, Version};
use crate::model::rust::{is_identifier, type_name};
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
            "its CRD is not apiextensions.k8s.io/v1; save the current form with `kubectl get crd NAME -o yaml`"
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
        let root = type_name(&self.resource.kind);
        let mut schema = self.schema.clone();
        loosen(&mut schema);
        // As in kube's own types, `spec` is not an `Option`; an absent one reads as empty.
        if let Some(keywords) = schema.as_object_mut() {
            keywords.insert("required".to_owned(), json!(["spec"]));
        }
        let config = kopium::Config {
            no_condition: true,
            no_object_reference: true,
            map: kopium::MapType::BTreeMap,
            relaxed: true,
        };
        let schema = serde_json::from_value(schema).context("its schema is not valid")?;
        let containers = kopium::analyze(schema, &root, config)
            .map_err(|error| {
                anyhow!(
                    "its schema has no Rust form ({error}); leave --crd out for an untyped handler"
                )
            })?
            .output();

        let mut fields_of_root = Vec::new();
        let mut structs = Vec::new();
        for container in &containers {
            let mut fields = fields(container)?;
            if container.level == 0 {
                fields.retain(|field| {
                    !["apiVersion", "kind", "metadata"]
                        .iter()
                        .any(|own| field["key"] == *own)
                });
                fields_of_root = fields;
            } else {
                ensure!(
                    is_identifier(&container.name),
                    "its schema gives the type name {:?}, which Rust does not allow; leave --crd out for an untyped handler",
                    container.name
                );
                structs.push(json!({"name": container.name, "summary": summary(container.docs.as_deref()), "fields": fields}));
            }
        }
        let resource = &self.resource;
        let context = json!({
            "group": resource.group, "version": resource.version, "apiVersion": resource.object_api_version,
            "kind": resource.kind, "plural": resource.plural, "namespaced": resource.namespaced,
            "type": root, "fields": fields_of_root, "structs": structs,
        });
        templates::render("src/api/{imported}.rs", &context)
    }
}

/// Drops enumerations, so that a value added by a newer CRD still decodes, as for built-in kinds.
fn loosen(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    keywords
        .retain(|keyword, _| !matches!(keyword.as_str(), "enum" | "format" | "oneOf" | "allOf"));
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(loosen),
            ("items" | "additionalProperties", inner) => loosen(inner),
            _ => {}
        }
    }
}

fn fields(container: &kopium::Container) -> Result<Vec<Value>> {
    let mut taken = vec!["metadata".to_owned(); usize::from(container.level == 0)];
    let field = |member: &kopium::Member| {
        let rust_type = member
            .type_
            .replace("BTreeMap", "std::collections::BTreeMap")
            .replace(
                "IntOrString",
                "k8s_openapi::apimachinery::pkg::util::intstr::IntOrString",
            );
        ensure!(
            syn::parse_str::<syn::Type>(&rust_type).is_ok(),
            "its field {:?} has no Rust type; leave --crd out for an untyped handler",
            member.name
        );
        let mut name = heck::ToSnakeCase::to_snake_case(&*deunicode::deunicode(&member.name));
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name = format!("field_{name}");
        }
        while taken.contains(&name) || !is_identifier(&name) {
            name.push('_');
        }
        taken.push(name.clone());
        Ok(json!({
            "key": member.name,
            "literal": format!("{:?}", member.name),
            "renamed": name != member.name,
            "name": name,
            "optional": rust_type.starts_with("Option<"),
            "type": rust_type,
            "summary": summary(member.docs.as_deref()),
        }))
    };
    container.members.iter().map(field).collect()
}

/// A description's first sentence, made safe to stand in a doc comment: it is never a marker or code.
fn summary(description: Option<&str>) -> Option<String> {
    let words: Vec<_> = description?.split_whitespace().collect();
    let end = words
        .iter()
        .position(|word| word.ends_with('.'))
        .map_or(words.len(), |last| last + 1);
    let sentence = deunicode::deunicode(&words[..end].join(" ")).replace(['+', '`'], "");
    (sentence.starts_with(|first: char| first.is_ascii_alphabetic())
        && !sentence.split(' ').next()?.contains(':'))
    .then_some(sentence)
}
