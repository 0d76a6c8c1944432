//! One call to a webhook, and what the API server makes of its answer.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use super::decision::{Outcome, Step};
use super::diff;
use super::matching::{Hook, Match};
use super::protocol::Missing;
use super::request::Request;
use super::server::{Answer, Server};
use super::world::World;
use crate::input::text;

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

/// The step of a webhook that is not called, because of what was `found` in matching it.
pub(super) fn uncalled<'a>(hook: &Hook<'a>, found: Match) -> Step<'a> {
    match found {
        Match::Yes => step(hook, Outcome::Skipped, Vec::new()),
        Match::No(reason) => step(hook, Outcome::Skipped, vec![reason]),
        Match::Error(reason) => step(hook, failure(hook), vec![reason]),
        Match::Unknown(reason) => step(hook, Outcome::Undetermined, vec![reason]),
    }
}

/// Calls `hook`, and applies its patch to `request`.
pub(super) fn call<'a>(
    hook: &Hook<'a>,
    request: &mut Request,
    server: &mut Server,
    world: &World,
) -> Result<Step<'a>> {
    let timeout = hook.webhook.timeout();
    let Answer {
        status,
        seconds,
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
    if seconds > timeout.as_secs_f64() {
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
