//! Calling webhooks in the API server's order: mutators, some of them again, then validators.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::call::{call, uncalled};
use super::decision::{Decision, Verdict};
use super::matching::{Hook, Match};
use super::protocol::{Change, Collection, Stored};
use super::request::Request;
use super::server::Server;
use super::world::World;
use crate::model::blueprint::Blueprint;
use crate::model::exemption::OwnNames;
use crate::model::rule::Operation;
use crate::model::webhook::Phase;

/// A project's webhooks, and what they need in order to run.
pub struct Chain<'a> {
    mutators: Vec<Hook<'a>>,
    validators: Vec<Hook<'a>>,
    world: World,
    server: Server,
}

/// What is known of the cluster, besides the requests.
pub struct Cluster {
    /// The objects that it holds.
    pub objects: Vec<Stored>,
    /// Whether it holds nothing else that a handler reads.
    pub is_complete: bool,
}

impl<'a> Chain<'a> {
    /// Starts the `binary` of `blueprint`, as installed under the names `own`, for `requests`.
    pub fn start(
        blueprint: &'a Blueprint,
        own: &OwnNames,
        binary: &Path,
        cluster: Cluster,
        requests: &[Request],
    ) -> Result<Self> {
        let hooks = |phase| {
            let registrations = blueprint.registrations.iter();
            registrations
                .filter(|registration| registration.phase == phase)
                .map(|registration| Hook::new(registration, own))
                .collect::<Result<Vec<_>>>()
        };
        let (mutators, validators) = (hooks(Phase::Mutating)?, hooks(Phase::Validating)?);
        let supplied = cluster.objects.iter().map(|stored| &stored.object);
        let subjects = requests.iter().map(Request::subject);
        let world = World::new(supplied.chain(subjects), cluster.is_complete);

        let before_admission = |request: &Request| {
            if request.operation != Operation::Create {
                return request.stored(request.old_object());
            }
            let mut hooks = mutators.iter().chain(&validators);
            Some(Stored {
                is_pending: !request.is_from_cluster && hooks.any(|it| it.has_rule_for(request)),
                ..request.stored(request.object())?
            })
        };
        // Of two objects with one name the later holds, which must be the first request's.
        let tried = requests.iter().rev().filter_map(before_admission);
        let stored: Vec<_> = tried.chain(cluster.objects).collect();
        Ok(Self {
            server: Server::start(binary, &stored)?,
            mutators,
            validators,
            world,
        })
    }

    /// Puts `request` through admission. Later requests see what came of it.
    pub fn admit(&mut self, request: Request) -> Result<Decision<'a>> {
        let resource = &request.target.resource;
        self.server.apply(&Change::Begin(Collection {
            api_version: resource.group.api_version(&resource.version),
            plural: resource.plural.to_string(),
        }))?;
        // A handler must not find the object that it is asked to create.
        let is_set_aside = request.operation == Operation::Create && self.remove(&request)?;
        let mut decision = Decision {
            request,
            steps: Vec::new(),
        };
        self.mutate(&mut decision)?;
        if decision.verdict() == Verdict::Allowed {
            self.validate(&mut decision)?;
        }
        if decision.verdict() == Verdict::Allowed && decision.request.has_effect() {
            self.carry_out(&decision.request)?;
        } else if is_set_aside {
            self.server.apply(&Change::Restore)?;
        }
        Ok(decision)
    }

    fn carry_out(&mut self, request: &Request) -> Result<()> {
        if request.operation == Operation::Delete {
            return self.remove(request).map(drop);
        }
        self.world.store(request.object());
        let named = request.with_generated_name();
        let stored = request.stored(named.as_ref().unwrap_or(request).object());
        stored.map_or(Ok(()), |stored| self.server.apply(&Change::Store(stored)))
    }

    /// Takes the object that `request` is about from the handlers' sight, if it has a name.
    fn remove(&mut self, request: &Request) -> Result<bool> {
        let subject = request.subject();
        let [namespace, name] = ["namespace", "name"].map(|field| &subject["metadata"][field]);
        let named = request.stored(&json!({
            "apiVersion": subject["apiVersion"],
            "metadata": {"namespace": namespace, "name": name},
        }));
        let sent = named.map(|named| self.server.apply(&Change::Remove(named)));
        Ok(sent.transpose()?.is_some())
    }

    fn mutate(&mut self, decision: &mut Decision<'a>) -> Result<()> {
        // The `IfNeeded` mutators called since the last change, and those whose work it overtook.
        let (mut up_to_date, mut overtaken) = (BTreeSet::new(), BTreeSet::new());
        for is_reinvocation in [false, true] {
            if is_reinvocation && !decision.is_changed() {
                break;
            }
            for (index, hook) in self.mutators.iter().enumerate() {
                let is_due = !is_reinvocation || overtaken.contains(&index);
                let mut step = match hook.matches(&decision.request, &self.world) {
                    Match::Yes if is_due => {
                        let step =
                            call(hook, &mut decision.request, &mut self.server, &self.world)?;
                        if step.change.is_some() {
                            overtaken.append(&mut up_to_date);
                        }
                        if hook.webhook.is_reinvoked() {
                            up_to_date.insert(index);
                        }
                        step
                    }
                    // The second round matches every mutator again, and a condition can fail anew.
                    found @ Match::Error(_) if !hook.webhook.fails_open() => uncalled(hook, found),
                    found if is_due => uncalled(hook, found),
                    _ => continue,
                };
                step.is_reinvocation = is_reinvocation;
                let ends_here = step.outcome.verdict() != Verdict::Allowed;
                decision.steps.push(step);
                if ends_here {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn validate(&mut self, decision: &mut Decision<'a>) -> Result<()> {
        let mut named = decision.request.with_generated_name();
        let request = named.as_mut().unwrap_or(&mut decision.request);
        let matches: Vec<_> = (self.validators.iter())
            .map(|hook| (hook, hook.matches(request, &self.world)))
            .collect();
        // The API server matches them all before it calls any.
        let is_refused = matches
            .iter()
            .any(|(hook, found)| matches!(found, Match::Error(_)) && !hook.webhook.fails_open());
        for (hook, found) in matches {
            decision.steps.push(match found {
                Match::Yes if is_refused => continue,
                Match::Yes => call(hook, request, &mut self.server, &self.world)?,
                found => uncalled(hook, found),
            });
        }
        Ok(())
    }
}
