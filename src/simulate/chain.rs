//! Calling webhooks in the API server's order: mutators, some of them again, then validators.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::decision::{Decision, Outcome, Step, Verdict};
use super::diff;
use super::matching::{Hook, Match};
use super::request::Request;
use super::server::{Answer, Missing, Server};
use super::world::{Change, Stored, World};
use crate::input::text;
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
                is_pending: !request.is_from_cluster() && hooks.any(|it| it.has_rule_for(request)),
                ..request.stored(request.object())?
            })
        };
        let tried = requests.iter().filter_map(before_admission);
        // Of two objects with one name, the later holds.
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
        if decision.verdict() == Verdict::Allowed && !decision.request.is_from_cluster() {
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

fn failure(hook: &Hook) -> Outcome {
    if hook.webhook.fails_open() {
        Outcome::Ignored
    } else {
        Outcome::Failed
    }
}

fn step<'a>(hook: &Hook<'a>, outcome: Outcome, reasons: Vec<String>) -> Step<'a> {
    Step {
        registration: hook.registration,
        is_reinvocation: false,
        outcome,
        reasons,
        warnings: Vec::new(),
        change: None,
    }
}

fn uncalled<'a>(hook: &Hook<'a>, found: Match) -> Step<'a> {
    match found {
        Match::Yes => step(hook, Outcome::Skipped, Vec::new()),
        Match::No(reason) => step(hook, Outcome::Skipped, vec![reason]),
        Match::Error(reason) => step(hook, failure(hook), vec![reason]),
        Match::Unknown(reason) => step(hook, Outcome::Undetermined, vec![reason]),
    }
}

/// Calls `hook`, and applies its patch to `request`.
fn call<'a>(
    hook: &Hook<'a>,
    request: &mut Request,
    server: &mut Server,
    world: &World,
) -> Result<Step<'a>> {
    let timeout = hook.webhook.timeout();
    let start = Instant::now();
    let Answer {
        status,
        missing,
        body,
    } = server
        .ask(&hook.registration.path, timeout, request.review())
        .with_context(|| format!("cannot call {} for {request}", hook.webhook.name))?;
    let lacking = lacking(&missing);
    if !lacking.is_empty() && !world.is_complete() {
        return Ok(step(hook, Outcome::Undetermined, lacking));
    }
    // The runtime cannot stop a handler that blocks, but the API server would not wait for it.
    if start.elapsed() > timeout {
        let reason = format!("the handler did not finish within the timeout of {timeout:?}");
        return Ok(step(hook, failure(hook), vec![reason]));
    }
    if status != 200 {
        return Ok(step(hook, failure(hook), reasons(&body)));
    }

    let response = &body["response"];
    let mut step = if response["allowed"] == true {
        step(hook, Outcome::Allowed, Vec::new())
    } else {
        step(hook, Outcome::Denied, reasons(&response["status"]))
    };
    let warnings = response["warnings"].as_array().into_iter().flatten();
    step.warnings = warnings.map(|warning| text(warning).to_owned()).collect();
    if let Some(encoded) = response["patch"].as_str() {
        let (patch, patched) = apply(encoded, request.object()).with_context(|| {
            format!(
                "the patch from {} does not fit {request}",
                hook.webhook.name
            )
        })?;
        if patched != *request.object() {
            let before = request.replace_object(patched);
            step.outcome = Outcome::Patched;
            step.change = Some((patch, diff::between(&before, request.object())));
        }
    }
    Ok(step)
}

/// What to supply for each read that found nothing.
fn lacking(missing: &Missing) -> Vec<String> {
    let advice =
        "supply that with --with, or if there is no such object, say so with an empty file";
    let by_state = missing.state.iter().map(|path| ("`State::new`", path));
    let by_handler = missing.handler.iter().map(|path| ("its handler", path));
    (by_state.chain(by_handler))
        .map(|(reader, path)| format!("{reader} reads {path}; {advice}"))
        .collect()
}

/// The patch that `encoded` holds, and what it makes of `object`.
fn apply(encoded: &str, object: &Value) -> Result<(Value, Value)> {
    let patch: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded)?)?;
    let mut patched = object.clone();
    json_patch::patch(&mut patched, &json_patch::Patch::deserialize(&patch)?)?;
    Ok((patch, patched))
}

/// What kubectl prints of a `Status`: its field errors, or else its message.
fn reasons(status: &Value) -> Vec<String> {
    match status["details"]["causes"].as_array() {
        Some(causes) => (causes.iter())
            .map(|cause| format!("{}: {}", text(&cause["field"]), text(&cause["message"])))
            .collect(),
        None => text(&status["message"])
            .lines()
            .map(str::to_owned)
            .collect(),
    }
}
