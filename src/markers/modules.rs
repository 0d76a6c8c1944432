//! Which module each file is, and whether the route table can reach into it.

use std::collections::{BTreeMap, BTreeSet};

use super::Scanned;
use super::diagnostic::{Diagnostic, Report, Span};
use crate::model::rust::{is_identifier, module_name};

/// Whether `generate` lists the modules of the folder that holds `path`.
pub fn is_listed_folder(path: &str) -> bool {
    path.starts_with("src/webhooks/") || path.starts_with("src/api/")
}

/// A file's module, from the crate's root.
fn module_of(path: &str) -> Vec<String> {
    let inner = path.trim_start_matches("src/");
    let inner = inner
        .strip_suffix("/mod.rs")
        .or(inner.strip_suffix(".rs"))
        .unwrap_or(inner);
    inner.split('/').map(str::to_owned).collect()
}

pub struct Modules {
    /// Those that the generated lists declare: every file with no module file above it.
    listed: BTreeSet<Vec<String>>,
    /// Those that the user's files declare, and whether each is visible.
    declared: BTreeMap<Vec<String>, bool>,
}

impl Modules {
    pub fn new(files: &[Scanned], report: &mut Report) -> Self {
        let files: Vec<_> = files
            .iter()
            .filter(|file| is_listed_folder(file.source.path()))
            .map(|file| (module_of(file.source.path()), file))
            .collect();
        let with_files: BTreeSet<_> = files.iter().map(|(module, _)| &module[..]).collect();
        let mut modules = Self {
            listed: BTreeSet::new(),
            declared: BTreeMap::new(),
        };
        for (module, file) in &files {
            modules.declared.extend(
                file.outline
                    .modules
                    .iter()
                    .map(|(inner, visible)| ([&module[..], inner].concat(), *visible)),
            );
            if (2..module.len()).any(|length| with_files.contains(&module[..length])) {
                continue;
            }
            if let Some(name) = module.iter().find(|name| !is_identifier(name)) {
                let better = module_name(&[name.trim_end_matches(".RS")]);
                let better = if is_identifier(&better) {
                    better
                } else {
                    format!("m_{better}")
                };
                let message = format!("{name:?} cannot be the name of a Rust module");
                report.add(
                    Diagnostic::error(&file.source.span(0..0), message).help(format!(
                        "rename it, for example to `{better}`, and end files in `.rs`"
                    )),
                );
            }
            modules
                .listed
                .extend((2..=module.len()).map(|length| module[..length].to_vec()));
        }
        modules
    }

    pub fn listed(&self) -> &BTreeSet<Vec<String>> {
        &self.listed
    }

    /// The full path of an item that is at `inner` within `file`, if the route table can name it.
    pub fn reach(
        &self,
        file: &Scanned,
        inner: &[String],
        item: &Span,
    ) -> Result<Vec<String>, Diagnostic> {
        let path = [&module_of(file.source.path()), inner].concat();
        let is_hidden = |module: &&[String]| {
            !self.listed.contains(*module) && self.declared.get(*module) != Some(&true)
        };
        match (2..path.len())
            .map(|length| &path[..length])
            .find(is_hidden)
        {
            None => Ok(path),
            Some(module) => {
                let (name, parent) = (
                    &module[module.len() - 1],
                    module[..module.len() - 1].join("::"),
                );
                Err(Diagnostic::error(
                    item,
                    format!("the route table cannot reach `{}`", item.text()),
                )
                .help(format!(
                    "declare `pub mod {name}` in `{parent}`, without `#[cfg]`"
                )))
            }
        }
    }

    /// As [`Self::reach`], for a function.
    pub fn reach_function(
        &self,
        file: &Scanned,
        function: &super::Function,
    ) -> Result<Vec<String>, Diagnostic> {
        if !function.is_reachable {
            let message = format!(
                "the marker above belongs to `{}`, which the route table cannot call",
                function.name_span.text()
            );
            return Err(Diagnostic::error(&function.name_span, message).help(
                "make it a `pub` function outside any `impl`, without `#[cfg]`, or move the marker",
            ));
        }
        self.reach(file, &function.path, &function.name_span)
    }
}
