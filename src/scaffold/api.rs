//! A custom resource's files: its types, its sample and its conversions.

use anyhow::Result;
use serde_json::json;

use super::{spare_if_too_wide, templates};
use crate::model::catalogue::Resource;
use crate::model::names::Version;
use crate::model::rust::{TypePath, module_name, type_name};

fn module(resource: &Resource) -> String {
    let name = module_name(&[&resource.group, &resource.version, &resource.kind]);
    // A group may start with a digit, and a module may not.
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("api_{name}")
    } else {
        name
    }
}

/// The file that holds the types of `resource`.
pub fn types_path(resource: &Resource) -> String {
    format!("src/api/{}.rs", module(resource))
}

/// The type that the file at [`types_path`] declares.
pub fn rust_type(resource: &Resource) -> Result<TypePath> {
    format!(
        "crate::api::{}::{}",
        module(resource),
        type_name(&resource.kind)
    )
    .parse()
}

/// The file that holds a sample of `resource`.
pub fn sample_path(resource: &Resource) -> String {
    format!("config/samples/{}.yaml", module(resource))
}

/// The file that converts `spoke` to and from `hub`.
pub fn conversion_path(hub: &Resource, spoke: &Version) -> String {
    format!(
        "src/api/{}.rs",
        module_name(&["convert", &hub.group, &hub.kind, spoke])
    )
}

pub(super) fn context(resource: &Resource) -> serde_json::Value {
    let name = type_name(&resource.kind);
    json!({
        "group": resource.group,
        "version": resource.version,
        "apiVersion": resource.object_api_version,
        "kind": resource.kind,
        "plural": resource.plural,
        "namespaced": resource.namespaced,
        "renamed": name != *resource.kind,
        "type": name,
        "unported": false,
    })
}

/// The types of a kind's first version, which is the stored one.
pub fn types(resource: &Resource) -> Result<String> {
    templates::render("src/api/{types}.rs", &context(resource)).map(spare_if_too_wide)
}

/// A sample object.
pub fn sample(resource: &Resource) -> Result<String> {
    templates::render("config/samples/{sample}.yaml", &context(resource))
}

/// A new version's types as a copy of `earlier`'s, if that file declares one version and no more.
pub fn next_version(earlier: &str, from: &Version, to: &Version) -> Option<String> {
    let attribute = |version: &Version| format!("version = \"{version}\"");
    let is_about_that_version = |line: &&str| {
        line.trim().ends_with("+kubebuilder:storageversion")
            || line.trim().ends_with("+kubebuilder:unservedversion")
    };
    (earlier.matches("version = \"").count() == 1 && earlier.contains(&attribute(from))).then(
        || {
            earlier
                .replace(&attribute(from), &attribute(to))
                .split_inclusive('\n')
                .filter(|line| !is_about_that_version(line))
                .collect()
        },
    )
}

/// The function that maps one spoke, whose type is `spoke_type`, and its round-trip test.
pub fn conversion(
    hub: &Resource,
    hub_type: &TypePath,
    spoke: &Version,
    spoke_type: &TypePath,
) -> Result<String> {
    render_conversion(context(hub), hub_type, spoke, spoke_type)
}

/// As [`conversion`], but it fails until the Go functions in `origins` are ported.
pub fn unported_conversion(hub: &Resource, spoke: &Resource, origins: &[String]) -> Result<String> {
    let mut context = context(hub);
    super::mark_unported(&mut context, origins);
    render_conversion(
        context,
        &rust_type(hub)?,
        &spoke.version,
        &rust_type(spoke)?,
    )
}

fn render_conversion(
    mut context: serde_json::Value,
    hub_type: &TypePath,
    spoke: &Version,
    spoke_type: &TypePath,
) -> Result<String> {
    context["spoke"] = json!(spoke);
    context["hubType"] = hub_type.as_str().into();
    context["spokeType"] = spoke_type.as_str().into();
    templates::render("src/api/{conversion}.rs", &context).map(spare_if_too_wide)
}
