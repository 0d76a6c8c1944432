//! Conversions between a hub and its spokes.

use anyhow::{Context, Result, ensure};

use crate::model::blueprint::Blueprint;
use crate::model::catalogue::Resource;
use crate::model::names::Version;
use crate::model::rust::TypePath;
use crate::plan::Plan;
use crate::project::stubs;
use crate::scaffold;

/// A version that converts through the hub.
#[derive(Clone)]
pub struct Spoke {
    /// The version.
    pub version: Version,
    /// Its type, if kb-rs cannot find it.
    pub rust_type: Option<TypePath>,
}

/// Plans a conversion for each spoke that has none, and gives the files of them all.
pub fn conversions(
    plan: &mut Plan,
    before: &Blueprint,
    hub: &Resource,
    spokes: &[Spoke],
    force: bool,
) -> Result<Vec<String>> {
    ensure!(
        !spokes.is_empty(),
        "--conversion needs the other versions; pass them as in --spoke v1,v3"
    );
    let is_imported = before
        .kinds
        .iter()
        .any(|kind| !kind.is_own && kind.resource.rust_type == hub.rust_type);
    let has_schema = |path: &&TypePath| {
        !is_imported
            && (path.root() != "crate"
                || before
                    .kinds
                    .iter()
                    .any(|kind| kind.resource.rust_type.as_ref() == Some(path)))
    };
    let hub_type = hub.rust_type.as_ref().filter(has_schema).with_context(|| {
        format!(
            "converting {} needs a `CustomResource` type for each version; make them with `kb-rs \
             create api`, or pass the hub's with --type",
            hub.kind
        )
    })?;
    let mut files = Vec::new();
    for spoke in spokes {
        ensure!(
            spoke.version != hub.version,
            "{} is the hub, so it cannot be a spoke too; name the hub with --version",
            hub.version
        );
        let path = scaffold::api::conversion_path(hub, &spoke.version);
        let existing = before
            .conversions
            .iter()
            .find(|each| each.crd == hub.crd_name() && each.spoke == spoke.version);
        if let Some(existing) = existing.filter(|existing| !force || existing.place.file != path) {
            ensure!(
                existing.hub == hub.version,
                "{} converts {} through the hub {}; pass --version {}, or --force to start again",
                existing.place,
                existing.spoke,
                existing.hub,
                existing.hub
            );
            files.push(existing.place.file.clone());
            continue;
        }
        ensure!(
            force || plan.read(&path)?.is_none(),
            "{path} exists already; rename it, or pass --force to overwrite it"
        );
        stubs::add(
            plan,
            &path,
            &scaffold::api::conversion(
                hub,
                hub_type,
                &spoke.version,
                &spoke_type(before, hub, hub_type, spoke)?,
            )?,
        )?;
        files.push(path);
    }
    Ok(files)
}

fn spoke_type(
    before: &Blueprint,
    hub: &Resource,
    hub_type: &TypePath,
    spoke: &Spoke,
) -> Result<TypePath> {
    let own = before
        .kinds
        .iter()
        .map(|kind| &kind.resource)
        .find(|resource| {
            resource.crd_name() == hub.crd_name() && resource.version == spoke.version
        });
    if let Some(path) = spoke
        .rust_type
        .as_ref()
        .or(own.and_then(|resource| resource.rust_type.as_ref()))
    {
        return Ok(path.clone());
    }
    let (version, kind) = (&spoke.version, &hub.kind);
    ensure!(
        hub_type.root() != "crate",
        "{kind} has no version {version}; add it with `kb-rs create api --group {} --version \
         {version} --kind {kind}`",
        hub.group
    );
    // Operators keep each version in a module of its name.
    let hub_module = format!("::{}::", hub.version);
    ensure!(
        hub_type.as_str().contains(&hub_module),
        "kb-rs cannot tell the type of {kind} {version}; pass --spoke {version}=some_crate::Type"
    );
    hub_type
        .as_str()
        .replace(&hub_module, &format!("::{version}::"))
        .parse()
}
