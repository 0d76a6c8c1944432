//! The struct that a policy's settings are decoded into.

use super::Scanned;
use super::definitions::MarkerKind;
use super::diagnostic::{Diagnostic, Report};
use super::modules::{Modules, is_listed_folder};

/// The path, from the crate's root, of the struct below the one `+kb-rs:settings`.
pub fn read(files: &[Scanned], modules: &Modules, report: &mut Report) -> Option<Vec<String>> {
    let mut found = None;
    for file in files {
        for marker in file.markers_of(MarkerKind::Settings) {
            let error = |message: &str, help: &str| {
                Diagnostic::error(&marker.name_span, message).help(help)
            };
            let mut structs = file.outline.structs.iter();
            let path = match structs.find(|it| it.name_span.start() > marker.span.start()) {
                _ if !is_listed_folder(file.source.path()) => Err(error(
                    "this marker has no effect here",
                    "move it, with its struct, to a file such as src/webhooks/settings.rs",
                )),
                _ if found.is_some() => Err(error(
                    "the project has settings already",
                    "join the two structs",
                )),
                Some(below) if below.is_reachable => {
                    modules.reach(file, &below.path, &below.name_span)
                }
                _ => Err(error(
                    "there is no `pub struct` below this marker",
                    "move it above the struct for the settings",
                )),
            };
            found = report.keep(path).or(found);
        }
    }
    found
}
