//! A stub for each spoke of each kind that has a hub.

use std::collections::BTreeMap;

use anyhow::Result;

use super::kinds::Kinds;
use super::source::{self, Function, package};
use super::{GoProject, Worklist, counterpart};
use crate::model::catalogue::Resource;
use crate::plan::Plan;
use crate::project::stubs;
use crate::scaffold::api;

pub fn plan(go: &GoProject, kinds: &mut Kinds, plan: &mut Plan, work: &mut Worklist) -> Result<()> {
    let known = kinds.resources.clone();
    let converters = source::methods(&go.sources, &["ConvertTo", "ConvertFrom"]);
    for hub in hubs(go, &known, work).into_values() {
        let is_spoke =
            |it: &&Resource| it.crd_name() == hub.crd_name() && it.version != hub.version;
        for spoke in known.iter().filter(is_spoke) {
            let mut methods = converters.clone();
            methods.retain(|method| owner(go, &known, method) == Some(spoke));
            let origins = counterpart::describe(
                &methods,
                format!(
                    "the conversion of {} {} (no `ConvertTo` or `ConvertFrom` was found)",
                    spoke.kind, spoke.version
                ),
            );
            let path = api::conversion_path(hub, &spoke.version);
            stubs::add(
                plan,
                &path,
                &api::unported_conversion(hub, spoke, &origins)?,
            )?;
            kinds.use_type(hub, true);
            kinds.use_type(spoke, true);
            work.stubs.push((path, origins.join(", ")));
        }
    }
    Ok(())
}

/// Each converted CRD's hub: the version that has a `Hub` method, or else that `PROJECT` names.
fn hubs<'a>(
    go: &GoProject,
    known: &'a [Resource],
    work: &mut Worklist,
) -> BTreeMap<String, &'a Resource> {
    let mut hubs = BTreeMap::new();
    for method in source::methods(&go.sources, &["Hub"]) {
        match owner(go, known, method) {
            Some(hub) => drop(hubs.insert(hub.crd_name(), hub)),
            // A list is converted item by item.
            None if method.receiver.ends_with("List") => {}
            None => work.missing.push(format!(
                "{method} marks a hub version, but neither a CRD nor PROJECT has that version of \
                 the kind"
            )),
        }
    }
    let mut entries = Vec::from_iter(&go.project_file.resources);
    entries.retain(|entry| entry.webhooks.conversion);
    // kubebuilder 3 wrote `conversion` on any version, and no spokes.
    entries.sort_by_key(|entry| entry.webhooks.spoke.is_empty());
    for entry in entries {
        let group = entry.resource().map(|it| it.group);
        let versions = Vec::from_iter(
            (known.iter()).filter(|it| Some(&it.group) == group.as_ref() && *it.kind == entry.kind),
        );
        match versions.iter().find(|it| *it.version == entry.version) {
            Some(it) if hubs.contains_key(&it.crd_name()) => {}
            Some(hub) if !entry.webhooks.spoke.is_empty() && versions.len() > 1 => {
                hubs.insert(hub.crd_name(), *hub);
            }
            _ => work.missing.push(format!(
                "PROJECT gives {} {} a conversion, but no hub with spokes was found",
                entry.kind, entry.version
            )),
        }
    }
    hubs
}

/// The version of a kind that `method` belongs to.
fn owner<'a>(go: &GoProject, known: &'a [Resource], method: &Function) -> Option<&'a Resource> {
    let folder = package(&method.place);
    let words = || folder.split('/');
    let declared = (go.project_file.resources.iter())
        .filter(|entry| entry.kind == method.receiver)
        .find(|entry| entry.path.ends_with(&format!("/{folder}")))
        .and_then(|entry| entry.resource());
    let named_groups = source::markers(&go.sources, "+groupName=");
    let named_group = (named_groups.iter())
        .find(|(place, _)| package(place) == folder)
        .map(|(_, marker)| marker.trim_start_matches("+groupName=").trim_matches('"'));
    let version = (declared.as_ref()).map_or(words().next_back(), |it| Some(&*it.version));
    let group = named_group.or(declared.as_ref().map(|it| &*it.group));
    (known.iter())
        .filter(|it| *it.kind == method.receiver && Some(&*it.version) == version)
        .filter(|it| group.is_none_or(|group| *it.group == *group))
        .max_by_key(|it| words().any(|word| it.group.starts_with(&format!("{word}."))))
}
