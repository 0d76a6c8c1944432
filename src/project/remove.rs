//! Planning what `delete webhook` removes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::add::Spoke;
use super::stubs;
use crate::model::blueprint::{Blueprint, Conversion, Registration};
use crate::model::catalogue::Resource;
use crate::model::settings::Settings;
use crate::model::stub::Identity;
use crate::plan::Plan;

/// A function, as its file and its path from the crate's root.
type Function<'a> = (&'a str, &'a [String]);

fn handler_of(registration: &Registration) -> Function<'_> {
    (&registration.place.file, &registration.handler)
}

fn function_of(conversion: &Conversion) -> Function<'_> {
    (&conversion.place.file, &conversion.function)
}

/// The functions to delete from a project, each with its file.
pub struct Removal<'a> {
    blueprint: &'a Blueprint,
    doomed: BTreeSet<Function<'a>>,
}

impl<'a> Removal<'a> {
    /// Nothing yet.
    pub fn new(blueprint: &'a Blueprint) -> Self {
        Self {
            blueprint,
            doomed: BTreeSet::new(),
        }
    }

    /// Adds the handler that has the webhook name of `identity`, or else the first in its file.
    pub fn handler(&mut self, identity: &Identity, settings: &Settings) {
        let (file, name) = (identity.file(), identity.webhook_name(settings));
        let candidates =
            || (self.blueprint.registrations.iter()).filter(|it| it.phase == identity.phase);
        let found = (candidates().find(|each| each.webhook.name == name))
            .or_else(|| candidates().find(|each| each.place.file == file));
        self.doomed.extend(found.map(handler_of));
    }

    /// Adds the conversions of `spokes`, or with none, of every spoke of the kind.
    pub fn conversions(&mut self, kind: &Resource, spokes: &[Spoke]) {
        let found = (self.blueprint.conversions.iter())
            .filter(|each| each.crd == kind.crd_name())
            .filter(|each| spokes.is_empty() || spokes.iter().any(|it| it.version == each.spoke));
        self.doomed.extend(found.map(function_of));
    }

    /// The webhooks that go with the handlers.
    pub fn webhooks(&self) -> impl Iterator<Item = &'a Registration> {
        (self.blueprint.registrations.iter()).filter(|each| self.doomed.contains(&handler_of(each)))
    }

    /// Plans the deletion of the files. An edited one is given up only with `force`.
    pub fn plan(&self, plan: &mut Plan, force: bool) -> Result<()> {
        ensure!(
            !self.doomed.is_empty(),
            "this project has no such webhook; `kb-rs list` shows those that it has, and a \
             handler made with --name needs it here too"
        );
        let files: BTreeSet<_> = self.doomed.iter().map(|(file, _)| *file).collect();
        let bystander = (self.blueprint.registrations.iter().map(handler_of))
            .chain(self.blueprint.conversions.iter().map(function_of))
            .find(|function| files.contains(function.0) && !self.doomed.contains(function));
        if let Some((file, function)) = bystander {
            bail!(
                "{file} also holds `{}`; delete the handler by hand, then run `kb-rs generate`",
                function.join("::")
            );
        }
        for file in files {
            ensure!(
                force || stubs::is_untouched(plan, file)?,
                "{file} was edited since it was scaffolded; pass --force to delete it anyway"
            );
            stubs::remove(plan, file)?;
        }
        Ok(())
    }
}
