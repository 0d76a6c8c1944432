//! Admission in the API server's order: plugins and mutators, some of them again, then validators.

use std::collections::BTreeSet;

use anyhow::Result;

use super::bundle::call_in_turn;
use super::call::{call, uncalled};
use super::decision::{Decision, Objection, Verdict};
use super::matching::{Hook, Match};
use super::request::Request;
use super::server::Server;
use super::trial::Webhooks;
use super::world::World;
use crate::model::catalogue::Resource;
use crate::model::rule::Operation;
use crate::model::webhook::Phase;

/// A project's webhooks, and the server that answers for them.
pub(super) struct Chain<'a> {
    mutators: Vec<Hook<'a>>,
    validators: Vec<Hook<'a>>,
    pub server: Server<'a>,
}

impl<'a> Chain<'a> {
    /// `server` is the one for `webhooks`.
    pub fn new(webhooks: &'a Webhooks, server: Server<'a>) -> Result<Self> {
        let hooks = |phase| {
            let registrations = webhooks.blueprint.registrations.iter();
            registrations
                .filter(|registration| registration.phase == phase)
                .map(|registration| Hook::new(registration, webhooks.own_names, &webhooks.policy))
                .collect::<Result<Vec<_>>>()
        };
        Ok(Self {
            mutators: hooks(Phase::Mutating)?,
            validators: hooks(Phase::Validating)?,
            server,
        })
    }

    /// Whether some webhook has a rule for creating `resource`.
    pub fn sees_new(&self, resource: &Resource) -> bool {
        let hooks = self.mutators.iter().chain(&self.validators);
        (hooks.flat_map(|hook| &hook.webhook.rules))
            .any(|rule| rule.has_operation(Operation::Create) && rule.names(resource))
    }

    /// Puts `request` through admission, and leaves its object as it would be stored.
    pub fn admit(&mut self, request: &mut Request, world: &mut World) -> Result<Decision<'a>> {
        let mut decision = Decision::new(request.subject());
        self.mutate(request, world, &mut decision)?;
        if decision.verdict() == Verdict::Allowed {
            request.prepare();
            self.validate(request, world, &mut decision)?;
        }
        decision.note = request.assumption.take();
        Ok(decision)
    }

    fn mutate(
        &mut self,
        request: &mut Request,
        world: &mut World,
        decision: &mut Decision<'a>,
    ) -> Result<()> {
        // The `IfNeeded` mutators called since the last change, and those whose work it overtook.
        let (mut up_to_date, mut overtaken) = (BTreeSet::new(), BTreeSet::new());
        for is_reinvocation in [false, true] {
            if is_reinvocation && !decision.is_changed() {
                break;
            }
            let before_plugins = is_reinvocation.then(|| request.object.clone());
            if let Err(reason) = request.run_plugins(world) {
                decision.faults.push(Objection {
                    place: None,
                    message: reason,
                });
                return Ok(());
            }
            if before_plugins.is_some_and(|before| before != request.object) {
                overtaken.append(&mut up_to_date);
            }
            // Each is a lone mutator, or the members of a bundle, which are matched as one.
            let webhooks =
                (self.mutators).chunk_by(|a, b| a.registration.is_bundled_with(b.registration));
            for (index, hooks) in webhooks.enumerate() {
                let hook = hooks.iter().find(|it| !it.is_off).unwrap_or(&hooks[0]);
                let is_due = !is_reinvocation || overtaken.contains(&index);
                let found = hook.matches(request, world);
                // The second round matches every mutator again, and a condition can fail anew.
                let is_refused = matches!(found, Match::Error(_)) && !hook.webhook.fails_open();
                let first = decision.calls.len();
                if is_due && found == Match::Yes {
                    let server = &mut self.server;
                    if hook.registration.bundle.is_some() {
                        (decision.calls).extend(call_in_turn(hooks, request, server, world)?);
                    } else {
                        decision.calls.push(call(hook, request, server, world)?);
                    }
                    if decision.calls[first..].iter().any(|it| it.edit.is_some()) {
                        overtaken.append(&mut up_to_date);
                    }
                    if hook.webhook.is_reinvoked() {
                        up_to_date.insert(index);
                    }
                } else if is_due || is_refused {
                    decision.calls.extend(hooks.iter().map(|each| {
                        let own = each.is_off.then(|| each.matches(request, world));
                        uncalled(each, own.unwrap_or_else(|| found.clone()))
                    }));
                }
                for part in &mut decision.calls[first..] {
                    part.is_reinvocation |= is_reinvocation;
                }
                if (decision.calls[first..].iter())
                    .any(|it| it.ruling.verdict() != Verdict::Allowed)
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn validate(
        &mut self,
        request: &mut Request,
        world: &mut World,
        decision: &mut Decision<'a>,
    ) -> Result<()> {
        let matches: Vec<_> = (self.validators.iter())
            .map(|hook| (hook, hook.matches(request, world)))
            .collect();
        // The API server matches them all before it calls any.
        let is_refused = matches
            .iter()
            .any(|(hook, found)| matches!(found, Match::Error(_)) && !hook.webhook.fails_open());
        for (hook, found) in matches {
            decision.calls.push(match found {
                Match::Yes if is_refused => continue,
                Match::Yes => call(hook, request, &mut self.server, world)?,
                found => uncalled(hook, found),
            });
        }
        Ok(())
    }
}
