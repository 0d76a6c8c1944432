//! Planning what `delete webhook` removes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::add::Spoke;
use super::stubs;
use crate::markers::Report;
use crate::model::blueprint::{Blueprint, Conversion, Registration};
use crate::model::catalogue::Resource;
use crate::model::settings::Settings;
use crate::model::stub::Identity;
use crate::plan::Plan;
use crate::scaffold;

/// A function, as its file and its path from the crate's root.
type Function<'a> = (&'a str, &'a [String]);

fn handler_of(registration: &Registration) -> Function<'_> {
    (&registration.place.file, &registration.handler)
}

fn function_of(conversion: &Conversion) -> Function<'_> {
    (&conversion.place.file, &conversion.function)
}

/// How many runs of comment lines in `source` hold a webhook's marker, well-formed or not.
fn marker_blocks(source: &str) -> usize {
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let blocks = lines.split(|line| !line.starts_with("//"));
    blocks
        .filter(|block| block.iter().any(|line| line.contains("+kubebuilder:web")))
        .count()
}

/// The functions to delete from a project, each with its file.
pub struct Removal<'a> {
    blueprint: &'a Blueprint,
    doomed: BTreeSet<Function<'a>>,
    /// What is wrong with the markers. The blueprint lacks the handlers that have such a fault.
    faults: Report,
    /// The files that `create webhook` gives the handlers that the blueprint lacks.
    unfound: BTreeSet<String>,
}

impl<'a> Removal<'a> {
    /// Nothing yet.
    pub fn new(blueprint: &'a Blueprint, faults: Report) -> Self {
        Self {
            blueprint,
            faults,
            doomed: BTreeSet::new(),
            unfound: BTreeSet::new(),
        }
    }

    /// Adds the handler that has the webhook name of `identity`, or else the first in its file.
    pub fn handler(&mut self, identity: &Identity, settings: &Settings) {
        let (file, name) = (identity.file(), identity.webhook_name(settings));
        let candidates =
            || (self.blueprint.registrations.iter()).filter(|it| it.phase == identity.phase);
        let found = (candidates().find(|each| each.webhook.name == name))
            .or_else(|| candidates().find(|each| each.place.file == file));
        match found {
            Some(found) => _ = self.doomed.insert(handler_of(found)),
            None if self.faults.has_errors() => _ = self.unfound.insert(file),
            None => {}
        }
    }

    /// Adds the conversions of `spokes`, or with none, of every spoke of the kind.
    pub fn conversions(&mut self, kind: &Resource, spokes: &[Spoke]) {
        let found = (self.blueprint.conversions.iter())
            .filter(|each| each.crd == kind.crd_name())
            .filter(|each| spokes.is_empty() || spokes.iter().any(|it| it.version == each.spoke));
        self.doomed.extend(found.map(function_of));
    }

    /// The webhooks that go with the handlers.
    pub fn webhooks(&self) -> Vec<&'a Registration> {
        let all = self.blueprint.registrations.iter();
        all.filter(|each| self.doomed.contains(&handler_of(each)))
            .collect()
    }

    /// Plans the deletion of the files. An edited one is given up only with `force`.
    /// Gives the files of the handlers' cases that stay, because they were edited.
    pub fn plan(self, plan: &mut Plan, force: bool) -> Result<Vec<String>> {
        let mut files: Vec<_> = self.doomed.iter().map(|(file, _)| *file).collect();
        for file in &self.unfound {
            files.extend(plan.read(file)?.map(|_| file.as_str()));
        }
        if self.faults.has_errors() {
            // A faulty marker may hide a second handler in a file that is to go.
            let mut hides_handler = false;
            for file in &files {
                let expected = files.iter().filter(|other| *other == file).count();
                hides_handler |= marker_blocks(&plan.read(file)?.unwrap_or_default()) > expected;
            }
            if hides_handler || files.is_empty() {
                return Err(self.faults.into());
            }
        }
        ensure!(
            !files.is_empty(),
            "this project has no such webhook; `kb-rs list` shows its webhooks. If you created \
             the handler with --name, pass the same --name here"
        );
        let files = BTreeSet::from_iter(files);
        let bystander = (self.blueprint.registrations.iter().map(handler_of))
            .chain(self.blueprint.conversions.iter().map(function_of))
            .find(|function| files.contains(function.0) && !self.doomed.contains(function));
        if let Some((file, function)) = bystander {
            bail!(
                "{file} also holds `{}`; delete the handler by hand, then run `kb-rs generate`",
                function.join("::")
            );
        }
        let mut kept_cases = Vec::new();
        for file in files {
            ensure!(
                force || stubs::is_untouched(plan, file)?,
                "{file} was edited since it was scaffolded; pass --force to delete it anyway"
            );
            stubs::remove(plan, file)?;
            let case = scaffold::case::path(file);
            if stubs::is_untouched(plan, &case)? {
                stubs::remove(plan, &case)?;
            } else {
                stubs::record(plan, &case, None)?;
                kept_cases.push(case);
            }
        }
        Ok(kept_cases)
    }
}
