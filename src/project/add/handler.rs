//! One admission handler.

use anyhow::{Result, ensure};

use crate::model::blueprint::{Blueprint, Registration};
use crate::model::image_updates;
use crate::model::names::{Label, WebhookPath};
use crate::model::rule::Operation;
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Stub, Subject};
use crate::model::webhook::{Enforcement, FailurePolicy};
use crate::plan::Plan;
use crate::project::stubs;
use crate::scaffold;

/// What the user chose for a handler. What they left out has a default, and fits any that exists.
pub struct HandlerChoices {
    /// Where it is served.
    pub path: Option<WebhookPath>,
    /// Which requests it sees.
    pub verbs: Vec<Operation>,
    /// What a failed call does.
    pub failure_policy: Option<FailurePolicy>,
    /// What a denial does.
    pub enforcement: Option<Enforcement>,
    /// The bundle that it joins.
    pub bundle: Option<Label>,
    /// Whether a new stub replaces the user's code.
    pub force: bool,
}

impl HandlerChoices {
    /// Plans the handler unless it exists, and gives its file either way.
    pub fn add(
        &self,
        plan: &mut Plan,
        settings: &Settings,
        before: &Blueprint,
        identity: &Identity,
    ) -> Result<String> {
        let (file, name) = (identity.file(), identity.webhook_name(settings));
        let rules = identity.rules(&self.verbs)?;
        let is_workloads = matches!(identity.subject, Subject::Workloads);
        // A bundle has one registration, so a handler that joins one follows its members.
        let mut members = before.registrations.iter().filter(|each| {
            let label = each.bundle.as_ref().map(|it| &it.label);
            each.phase == identity.phase && label.is_some() && label == self.bundle.as_ref()
        });
        let image_updates = image_updates::suits(identity.phase, is_workloads, rules.iter())
            && members.all(|it| it.image_updates);
        let stub = Stub {
            path: self
                .path
                .clone()
                .map_or_else(|| identity.default_path(), Ok)?,
            rules,
            image_updates,
            failure_policy: identity.failure_policy(self.failure_policy)?,
            enforcement: self.enforcement.unwrap_or(Enforcement::Deny),
            bundle: self.bundle.clone(),
            identity: identity.clone(),
        };
        let existing: Vec<_> = before
            .registrations
            .iter()
            .filter(|each| {
                each.phase == identity.phase
                    && (each.place.file == file || each.webhook.name == name)
            })
            .collect();
        match existing.first() {
            Some(first) if !self.force || first.place.file != file => {
                let difference = self.difference(&stub, &existing);
                ensure!(
                    difference.is_none(),
                    "{} has a handler of this name with {}; edit its marker, or pass --name to \
                     add another",
                    first.place,
                    difference.unwrap_or_default()
                );
                return Ok(first.place.file.clone());
            }
            None => ensure!(
                self.force || plan.read(&file)?.is_none(),
                "{file} exists already; pass --name to add a handler beside it, or --force to \
                 overwrite it"
            ),
            Some(_) => {}
        }
        let sample = Some(scaffold::api::sample_path(identity.resources()[0]))
            .filter(|path| plan.read(path).is_ok_and(|text| text.is_some()));
        stubs::add(
            plan,
            &file,
            &scaffold::handler::render(&stub, settings, sample.as_deref())?,
        )?;
        let case = scaffold::case::path(&file);
        if stubs::is_untouched(plan, &case)? {
            let text = sample
                .as_deref()
                .map(|path| plan.read(path))
                .transpose()?
                .flatten();
            let sample = sample.as_deref().zip(text.as_deref());
            stubs::add(
                plan,
                &case,
                &scaffold::case::render(&stub, settings, sample)?,
            )?;
        }
        Ok(file)
    }

    /// How the choices disagree with the handler that is there already.
    fn difference(&self, stub: &Stub, existing: &[&Registration]) -> Option<&'static str> {
        let rules = || existing.iter().flat_map(|each| &each.webhook.rules);
        let first = existing[0];
        if !stub
            .identity
            .resources()
            .iter()
            .all(|resource| rules().any(|rule| rule.names(resource)))
            && !matches!(stub.identity.subject, Subject::Workloads)
        {
            Some("other resources")
        } else if !self.verbs.is_empty() && !rules().eq(&stub.rules) {
            Some("other verbs")
        } else if self.path.is_some() && *stub.path != first.path {
            Some("another path")
        } else if self.enforcement.is_some() && stub.enforcement != first.enforcement {
            Some("another enforcement")
        } else if self.bundle.is_some() && first.bundle.is_none() {
            Some("no `+kb-rs:bundle`")
        } else if (self.bundle.iter().zip(&first.bundle)).any(|(label, it)| it.label != *label) {
            Some("another bundle")
        } else if self.failure_policy.is_some()
            && first.enforcement == Enforcement::Deny
            && self.failure_policy != first.webhook.failure_policy
        {
            Some("another failure policy")
        } else {
            None
        }
    }
}
