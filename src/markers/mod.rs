//! From a project's Rust source to a checked [`Blueprint`], or to every reason why not.

mod bundles;
mod cel;
mod clashes;
mod comments;
mod conversions;
mod definitions;
mod diagnostic;
mod enums;
mod handler;
mod kinds;
mod modules;
mod outline;
mod patch;
mod rbac;
mod reach;
mod settings;
mod syntax;
#[cfg(test)]
pub(crate) mod tests;
mod validate;
mod webhook;

use std::collections::BTreeMap;

pub use definitions::catalogue as marker_catalogue;
use definitions::{Marker, MarkerKind};
use diagnostic::Diagnostic;
pub use diagnostic::{Report, SourceFile};
pub use enums::fields_without_schema;
use modules::Modules;
use outline::{Function, Outline};

use crate::model::blueprint::Blueprint;
use crate::model::bundle::sort_in_call_order;
use crate::model::catalogue::Resource;
use crate::model::lookup::Known;
use crate::model::rbac::merge_roles;
use crate::model::settings::Settings;
use crate::model::webhook::{Phase, Webhook};

/// The module list of `src/api/`, which is there only while that folder has a module.
pub const API_LIST: &str = "src/api/mod.rs";

/// The module lists, which `generate` writes and so never reads.
pub const MODULE_LISTS: [&str; 2] = [API_LIST, "src/webhooks/mod.rs"];

/// One source file's markers and declarations.
struct Scanned<'a> {
    source: &'a SourceFile,
    markers: Vec<Marker>,
    /// Whether some were left out, so that their absence is not reported as well.
    has_bad_markers: bool,
    outline: Outline,
}

/// Reads `sources`, every `.rs` file under `src/`. A success comes with its warnings.
pub fn read(sources: &[SourceFile], settings: &Settings) -> Result<(Blueprint, Report), Report> {
    match read_sound_part(sources, settings) {
        (_, report) if report.has_errors() => Err(report),
        read => Ok(read),
    }
}

/// As [`read`], but leaves out whatever has an error, and reports that beside the warnings.
pub fn read_sound_part(sources: &[SourceFile], settings: &Settings) -> (Blueprint, Report) {
    read_knowing(sources, settings, &[])
}

/// The errors of one file, on one line, in a project that has types for `custom`.
pub fn check_alone(
    source: SourceFile,
    settings: &Settings,
    custom: &[Resource],
) -> Result<(), String> {
    match read_knowing(&[source], settings, custom) {
        (_, report) if report.has_errors() => Err(report.summary()),
        _ => Ok(()),
    }
}

/// What the text of a `+kubebuilder:webhook` marker says, or its errors on one line. The webhook
/// is not checked against the API server's rules.
pub fn read_webhook(text: &str) -> Result<(Phase, Webhook), String> {
    let mut report = Report::default();
    let read = definitions::parse(&SourceFile::new("", text).span(0..text.len()))
        .map_err(|problems| problems.into_iter().for_each(|it| report.add(it)))
        .map(|marker| (webhook::phase(&marker), webhook::read(&marker, &mut report)));
    (read.ok().filter(|_| !report.has_errors())).ok_or_else(|| report.summary())
}

fn read_knowing(
    sources: &[SourceFile],
    settings: &Settings,
    custom: &[Resource],
) -> (Blueprint, Report) {
    let mut report = Report::default();
    let files: Vec<_> = sources
        .iter()
        .filter_map(|source| scan(source, &mut report))
        .collect();
    let modules = Modules::new(&files, &mut report);
    let kinds = kinds::read(&files, &modules, &mut report);
    let declared = kinds.iter().map(|kind| &kind.resource);
    let known = Known::new(&settings.domain, declared.chain(custom));
    let unported = files
        .iter()
        .flat_map(|file| file.markers_of(MarkerKind::Unported));
    let mut blueprint = Blueprint {
        configuration_names: webhook::configuration_names(&files, &mut report),
        roles: rbac::read(&files, &mut report),
        conversions: conversions::read(&files, &modules, &kinds, &mut report),
        settings_type: settings::read(&files, &modules, &mut report),
        modules: modules.listed().clone(),
        kinds,
        registrations: Vec::new(),
        unported: unported.map(|marker| marker.span.place()).collect(),
    };

    let context = handler::Context {
        settings,
        known: &known,
        modules: &modules,
        own: &blueprint.installed_names(settings, &settings.placement()),
    };
    let mut marked = Vec::new();
    for file in &files {
        for (function, markers) in file.marked_functions(MarkerKind::is_for_handler, &mut report) {
            marked.extend(handler::read(
                file,
                function,
                &markers,
                &context,
                &mut report,
            ));
        }
    }
    clashes::check(&marked, !blueprint.conversions.is_empty(), &mut report);
    bundles::check(&marked, &mut report);
    blueprint.registrations = marked
        .into_iter()
        .map(|marked| marked.registration)
        .collect();
    sort_in_call_order(&mut blueprint.registrations);
    blueprint.roles = merge_roles([blueprint.roles_to_read_owners(), blueprint.roles].concat());
    (blueprint, report)
}

fn scan<'a>(source: &'a SourceFile, report: &mut Report) -> Option<Scanned<'a>> {
    if MODULE_LISTS.contains(&source.path()) {
        // It may hold a merge's conflict markers, so it is not lexed; but nothing in it may be lost.
        for prefix in ["+kubebuilder:", "+kb-rs:"] {
            if let Some(start) = source.text().find(prefix) {
                let span = source.span(start..start + prefix.len());
                report.add(
                    Diagnostic::error(&span, "`kb-rs generate` rewrites this file")
                        .help("move the marker and its code to another file in this folder"),
                );
            }
        }
        return None;
    }
    let is_listed = modules::is_listed_folder(source.path());
    if !is_listed && !comments::may_hold_markers(source.text()) {
        return None;
    }
    let scanned = comments::lex(source).and_then(|tokens| {
        let mut markers = Vec::new();
        let mut has_bad_markers = false;
        for span in comments::marker_comments(source, &tokens) {
            match definitions::parse(&span) {
                Ok(marker) => markers.push(marker),
                Err(problems) => {
                    has_bad_markers = true;
                    problems.into_iter().for_each(|problem| report.add(problem));
                }
            }
        }
        let outline = if is_listed {
            outline::read(source, tokens)?
        } else {
            Outline::default()
        };
        Ok(Scanned {
            source,
            markers,
            has_bad_markers,
            outline,
        })
    });
    // proc-macro2 keeps every text that it has lexed until it is told to forget them.
    proc_macro2::extra::invalidate_current_thread_spans();
    report.keep(scanned)
}

impl Scanned<'_> {
    fn markers_of(&self, kind: MarkerKind) -> impl Iterator<Item = &Marker> {
        self.markers
            .iter()
            .filter(move |marker| marker.kind == kind)
    }

    /// Groups the `wanted` markers by the function below them.
    fn marked_functions(
        &self,
        wanted: fn(MarkerKind) -> bool,
        report: &mut Report,
    ) -> Vec<(&Function, Vec<&Marker>)> {
        let functions = &self.outline.functions;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for marker in self.markers.iter().filter(|marker| wanted(marker.kind)) {
            let home = if marker.kind == MarkerKind::Conversion {
                "src/api/"
            } else {
                "src/webhooks/"
            };
            let below = functions
                .partition_point(|function| function.name_span.start() < marker.span.start());
            let misplaced = |message: &str, help: &str| {
                Diagnostic::error(&marker.name_span, message).help(help)
            };
            if !self.source.path().starts_with(home) {
                report.add(misplaced(
                    "this marker has no effect here",
                    &format!("move it, with its function, to a file under {home}"),
                ));
            } else if below > 0 && marker.span.start() < functions[below - 1].end {
                report.add(misplaced(
                    "this marker is inside a function",
                    "move it above the function that it is for",
                ));
            } else if below == functions.len() {
                report.add(misplaced(
                    "there is no function below this marker",
                    "move it above the function that it is for",
                ));
            } else {
                groups.entry(below).or_default().push(marker);
            }
        }
        groups
            .into_iter()
            .map(|(index, markers)| (&functions[index], markers))
            .collect()
    }
}
