//! CRDs: merging their versions, and wiring them to the converter.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::{Inputs, Placement, guards, structural, write_guards, yaml_file};
use crate::model::blueprint::{Blueprint, CONVERSION_PATH};
use crate::model::crd::name_of;
use crate::model::names::shorten;
use crate::model::settings::Certs;
use crate::model::webhook::SERVICE_PLACEHOLDER;
use crate::plan::Files;

/// Lists the project's own CRDs, if it has any.
pub const KUSTOMIZATION: &str = "config/crd/kustomization.yaml";

/// The annotations that stop Argo CD and Flux from deleting an object, whether it leaves the source
/// or the whole application is deleted.
pub(super) const KEPT: [(&str, &str); 2] = [
    (
        "argocd.argoproj.io/sync-options",
        "Prune=false,Delete=false",
    ),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

/// kubebuilder's name for a CRD's file: `<group>_<plural>.yaml`.
pub(super) fn file_name(crd: &str) -> String {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    format!("{}.yaml", shorten(&format!("{group}_{plural}"), 200, '_'))
}

fn base_path(crd: &str) -> String {
    format!("config/crd/bases/{}", file_name(crd))
}

/// The files that hold the project's own CRDs.
pub fn own_paths(blueprint: &Blueprint) -> impl Iterator<Item = String> {
    blueprint.own_crds().into_iter().map(|crd| base_path(&crd))
}

/// One CRD for each kind, from one for each version. Markers say which are stored and served.
/// If a version has none, `culprits` is asked for the fields to blame.
pub fn merge_versions(
    blueprint: &Blueprint,
    singles: Vec<Value>,
    culprits: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Vec<Value>> {
    // In place of a CRD, the binary prints why kube-derive could not make it.
    if let Some(failure) = singles.iter().find_map(Value::as_str) {
        let mut culprits = culprits()?;
        if culprits.is_empty() {
            culprits.push(
                "a field holds an enum whose variants give one field different types, have a \
                 `#[serde(tag = …)]`, or do not all have data; make its variants alike"
                    .into(),
            );
        }
        bail!(
            "no schema can be made for {failure}; change these fields as said, or put `{}` on \
             them, so that the API server keeps any value there:\n  {}",
            structural::AS_ANY_JSON,
            culprits.join("\n  ")
        );
    }
    let mut kinds: Vec<_> = blueprint.kinds.iter().filter(|kind| kind.is_own).collect();
    // The stored version comes first, and so supplies the short names and categories.
    kinds.sort_by_key(|kind| !kind.is_stored);
    let mut merged = BTreeMap::<String, Value>::new();
    for kind in kinds {
        let (name, version) = (kind.resource.crd_name(), &*kind.resource.version);
        let single = singles
            .iter()
            .find(|crd| name_of(crd) == name && crd["spec"]["versions"][0]["name"] == version);
        let mut single = single
            .with_context(|| {
                format!(
                    "the project's binary does not define {name} {version}; src/main.rs must pass \
                     `webhooks::routes()` to `kb_runtime::main`"
                )
            })?
            .clone();
        structural::repair(&mut single)?;
        let mut entry = single["spec"]["versions"][0].take();
        entry["storage"] = kind.is_stored.into();
        entry["served"] = kind.is_served.into();
        single["spec"]["versions"] = json!([]);
        if let Some(versions) =
            merged.entry(name).or_insert(single)["spec"]["versions"].as_array_mut()
        {
            versions.push(entry);
            versions.sort_by_key(|entry| entry["name"].as_str().map(str::to_owned));
        }
    }
    Ok(merged.into_values().collect())
}

/// The CRDs whose versions have different schemas, and no conversion.
pub fn needing_conversion<'a>(blueprint: &Blueprint, crds: &'a [Value]) -> Vec<&'a str> {
    let converted = blueprint.converted_crds();
    let differ = |versions: &Vec<Value>| {
        versions
            .windows(2)
            .any(|pair| pair[0]["schema"] != pair[1]["schema"])
    };
    crds.iter()
        .filter(|crd| crd["spec"]["versions"].as_array().is_some_and(differ))
        .map(name_of)
        .filter(|name| !converted.contains(*name))
        .collect()
}

/// The `conversion` of a CRD whose converter is reached through `client_config`.
pub fn conversion_by(client_config: Value) -> Value {
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client_config});
    json!({"strategy": "Webhook", "webhook": webhook})
}

/// The part of a CRD that sends its conversions to the server.
pub(super) fn conversion_patch(crd: &str, placement: &Placement) -> Value {
    let service = json!({
        "name": format!("{}{SERVICE_PLACEHOLDER}", placement.prefix),
        "namespace": placement.namespace,
        "path": CONVERSION_PATH,
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        // The server that knows a new version must be running before the API server asks for it.
        "metadata": {"name": crd, "annotations": {"argocd.argoproj.io/sync-wave": "1"}},
        "spec": {"conversion": conversion_by(json!({"service": service}))},
    })
}

pub(super) fn files(inputs: &Inputs) -> Result<Files> {
    let mut files = Files::new();
    for crd in inputs.crds {
        files.insert(
            base_path(name_of(crd)),
            yaml_file("A CRD, from its types in src/api.", [crd])?,
        );
    }
    let own = inputs.blueprint.own_crds();
    let (own_converted, foreign): (Vec<_>, Vec<_>) = inputs
        .blueprint
        .converted_crds()
        .into_iter()
        .partition(|crd| own.contains(crd));
    let own_converted: Vec<_> = own_converted
        .into_iter()
        .filter(|name| inputs.crds.iter().any(|crd| name_of(crd) == name))
        .collect();
    let mut resources: Vec<_> = (inputs.crds.iter())
        .map(|crd| format!("bases/{}", file_name(name_of(crd))))
        .collect();
    if let Some(guards) = guards::file(inputs)? {
        files.insert(guards::PATH.to_owned(), guards);
        resources.push("guards.yaml".to_owned());
    }
    if !resources.is_empty() {
        files.extend(kustomization(
            inputs,
            "config/crd",
            resources,
            &own_converted,
        )?);
    }
    if !foreign.is_empty() {
        files.extend(kustomization(
            inputs,
            "config/crd/foreign",
            Vec::new(),
            &foreign,
        )?);
    }
    Ok(files)
}

/// A kustomization that wires `converted` CRDs: as patches on `bases`, or alone for a foreign CRD.
fn kustomization(
    inputs: &Inputs,
    folder: &str,
    bases: Vec<String>,
    converted: &[String],
) -> Result<Files> {
    let is_foreign = bases.is_empty() && !converted.is_empty();
    let role = if is_foreign { "foreign-crd" } else { "crd" };
    let variable = inputs.variable_name(role);
    let mut files = Files::new();
    let mut wiring = Vec::new();
    for crd in converted {
        let mut patch = conversion_patch(crd, &Placement::placeholders());
        if inputs.settings.certs == Certs::CertManager {
            patch["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] =
                format!("$({variable}_NAMESPACE)/$({variable}_CERTIFICATE)").into();
        }
        wiring.push(format!("conversion/{}", file_name(crd)));
        files.insert(
            format!("{folder}/conversion/{}", file_name(crd)),
            yaml_file("Sends the conversions of this CRD to the server.", [&patch])?,
        );
    }
    let (mut resources, patches) = if is_foreign {
        (wiring, Vec::new())
    } else {
        (bases, wiring)
    };
    let guards: Vec<_> = (converted.iter())
        .flat_map(|crd| write_guards::of_crd(inputs.blueprint, crd, &inputs.definitions(), ""))
        .collect();
    if !guards.is_empty() {
        let file = "conversion/guards.yaml";
        files.insert(
            format!("{folder}/{file}"),
            yaml_file(
                "Refuses writes that a conversion would leave incomplete.",
                &guards,
            )?,
        );
        resources.push(file.to_owned());
    }
    let context = json!({
        "resources": resources,
        "patches": patches,
        "kept": BTreeMap::from(KEPT),
        "converts": !converted.is_empty(),
        "anchor": if is_foreign { "ForeignCrdName" } else { "CrdName" },
        "variable": variable,
        "namespace": inputs.placement.namespace,
        "prefix": inputs.placement.prefix,
    });
    let extras = if converted.is_empty() {
        &[][..]
    } else {
        &["conversion/names.yaml", "conversion/references.yaml"]
    };
    for file in ["kustomization.yaml"].iter().chain(extras) {
        files.insert(
            format!("{folder}/{file}"),
            inputs.template(&format!("config/crd/{file}"), context.clone())?,
        );
    }
    Ok(files)
}
