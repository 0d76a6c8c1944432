//! The custom resources that the types under `src/api/` stand for.

use std::collections::BTreeMap;

use anyhow::Context;

use super::Scanned;
use super::definitions::MarkerKind;
use super::diagnostic::{Diagnostic, Report, Span};
use super::modules::Modules;
use super::outline::ResourceType;
use crate::model::blueprint::CustomKind;
use crate::model::catalogue::Resource;

pub fn read(files: &[Scanned], modules: &Modules, report: &mut Report) -> Vec<CustomKind> {
    let mut by_crd = BTreeMap::<_, Vec<(CustomKind, &Span)>>::new();
    for file in files {
        let types = if file.source.path().starts_with("src/api/") {
            &file.outline.types[..]
        } else {
            &[]
        };
        let mut flags = vec![Vec::new(); types.len()];
        for marker in file
            .markers_of(MarkerKind::StorageVersion)
            .chain(file.markers_of(MarkerKind::UnservedVersion))
        {
            match flags
                .get_mut(types.partition_point(|each| each.name_span.start() < marker.span.start()))
            {
                Some(flags) => flags.push(marker.kind),
                None => report.add(Diagnostic::error(
                    &marker.name_span,
                    "there is no custom resource below this marker; move it above a \
                     `#[derive(CustomResource)]` under src/api/",
                )),
            }
        }
        for (each, flags) in types.iter().zip(flags) {
            if let Some(resource) = report.keep(resource(file, each, modules)) {
                let kind = CustomKind {
                    resource,
                    is_own: each
                        .settings
                        .get("schema")
                        .is_none_or(|schema| schema != "disabled"),
                    is_stored: flags.contains(&MarkerKind::StorageVersion),
                    is_served: !flags.contains(&MarkerKind::UnservedVersion),
                };
                by_crd
                    .entry(kind.resource.crd_name())
                    .or_default()
                    .push((kind, &each.name_span));
            }
        }
    }
    for versions in by_crd.values_mut() {
        if let [(only, _)] = &mut versions[..] {
            only.is_stored = true;
        }
        report.keep(check_versions(versions));
    }
    by_crd
        .into_values()
        .flatten()
        .map(|(kind, _)| kind)
        .collect()
}

fn resource(
    file: &Scanned,
    declared: &ResourceType,
    modules: &Modules,
) -> Result<Resource, Diagnostic> {
    let setting = |key: &str| {
        declared.settings.get(key).with_context(|| {
            format!(
                "this custom resource has no {key}; add `{key} = \"…\"` to its `#[kube]` attribute"
            )
        })
    };
    let name = declared
        .settings
        .get("root")
        .or(declared.settings.get("kind"))
        .cloned()
        .unwrap_or_default();
    let path = modules.reach(
        file,
        &[&declared.modules[..], &[name]].concat(),
        &declared.name_span,
    )?;
    let build = || -> anyhow::Result<_> {
        let (group, version, kind, plural) = (
            setting("group")?.parse()?,
            setting("version")?.parse()?,
            setting("kind")?.parse()?,
            setting("plural")?.parse()?,
        );
        let rust_type = format!("crate::{}", path.join("::")).parse()?;
        Ok(Resource::custom(
            group,
            version,
            kind,
            plural,
            declared.settings.contains_key("namespaced"),
            Some(rust_type),
        ))
    };
    build().map_err(|error| Diagnostic::error(&declared.name_span, error))
}

/// The versions of one CRD must be distinct, agree on what they are, and have one stored.
fn check_versions(versions: &[(CustomKind, &Span)]) -> Result<(), Diagnostic> {
    for (index, (kind, span)) in versions.iter().enumerate() {
        for (earlier, earlier_span) in &versions[..index] {
            let (ours, theirs) = (&kind.resource, &earlier.resource);
            let problem = if ours.version == theirs.version {
                format!(
                    "{} {} is defined twice; keep one of the types",
                    ours.kind, ours.version
                )
            } else if (&ours.kind, ours.namespaced, kind.is_own)
                != (&theirs.kind, theirs.namespaced, earlier.is_own)
            {
                format!(
                    "the versions of {} disagree; give them the same `kind`, `namespaced` and \
                     `schema`",
                    ours.crd_name()
                )
            } else if kind.is_stored && earlier.is_stored {
                format!(
                    "{} is stored at two versions; keep one `+kubebuilder:storageversion`",
                    ours.kind
                )
            } else {
                continue;
            };
            return Err(Diagnostic::error(span, problem).related(earlier_span, "the other one"));
        }
    }
    match versions {
        [(first, span), ..] if first.is_own && !versions.iter().any(|(kind, _)| kind.is_stored) => {
            let message = format!(
                "no version of {} is stored; put `// +kubebuilder:storageversion` above the one \
                 that the cluster stores today",
                first.resource.kind
            );
            Err(Diagnostic::error(span, message))
        }
        _ => Ok(()),
    }
}
