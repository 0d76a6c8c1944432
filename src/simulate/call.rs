//! One call to a webhook, and what the API server makes of its answer.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use json_patch::Patch;

use super::apiserver::FaultKind;
use super::decision::{Call, Edit, Ruling};
use super::matching::{Hook, Match};
use super::request::Request;
use super::review::{Reply, Status};
use super::server::{Answer, Server};
use super::world::World;

fn failure(hook: &Hook) -> Ruling {
    if hook.webhook.fails_open() {
        Ruling::Ignored
    } else {
        Ruling::Failed
    }
}

fn ruled<'a>(hook: &Hook<'a>, ruling: Ruling, reasons: Vec<String>) -> Call<'a> {
    Call {
        registration: hook.registration,
        is_reinvocation: false,
        ruling,
        reasons,
        warnings: Vec::new(),
        edit: None,
        is_patch_unusable: false,
    }
}

/// The part of a webhook that is not called, because of what was `found` in matching it.
pub(super) fn uncalled<'a>(hook: &Hook<'a>, found: Match) -> Call<'a> {
    match found {
        Match::Yes => ruled(hook, Ruling::Skipped, Vec::new()),
        Match::No(reason) => ruled(hook, Ruling::Skipped, vec![reason]),
        Match::Error(reason) => ruled(hook, failure(hook), vec![reason]),
        Match::Unknown(reason) => ruled(hook, Ruling::Undetermined, vec![reason]),
    }
}

/// Calls `hook`, and applies its patch to `request`.
pub(super) fn call<'a>(
    hook: &Hook<'a>,
    request: &mut Request,
    server: &mut Server,
    world: &mut World,
) -> Result<Call<'a>> {
    let (mut call, patch) = ask(hook, hook.webhook.timeout(), request, server, world)?;
    if let Some(patch) = patch {
        let name = &hook.webhook.name;
        apply(patch, request, &mut call)
            .with_context(|| format!("the patch from {name} does not fit {}", request.subject()))?;
    }
    Ok(call)
}

/// What the handler of `hook` answers within `timeout`, and its patch.
pub(super) fn ask<'a>(
    hook: &Hook<'a>,
    timeout: Duration,
    request: &Request,
    server: &mut Server,
    world: &mut World,
) -> Result<(Call<'a>, Option<Patch>)> {
    let name = &hook.webhook.name;
    let review = (request.attributes).review(&request.object, &request.old_object)?;
    let answer = server
        .ask(&hook.registration.path, timeout, &review, world)
        .with_context(|| format!("cannot call {name} for {}", request.subject()))?;
    let Reply { response } = match answer {
        Answer::Undetermined(gaps) => return Ok((ruled(hook, Ruling::Undetermined, gaps), None)),
        // The runtime cannot stop a handler that blocks, but the API server would not wait for it.
        Answer::Given { seconds, .. } if seconds > timeout.as_secs_f64() => {
            let reason = format!("the handler did not finish within the timeout of {timeout:?}");
            return Ok((ruled(hook, failure(hook), vec![reason]), None));
        }
        Answer::Given {
            status: 200, body, ..
        } => serde_json::from_slice(&body)?,
        Answer::Given { body, .. } => {
            let status: Status = serde_json::from_slice(&body)?;
            return Ok((ruled(hook, failure(hook), status.reasons()), None));
        }
    };

    let mut call = if response.allowed {
        ruled(hook, Ruling::Allowed, Vec::new())
    } else {
        ruled(hook, Ruling::Denied, response.status.reasons())
    };
    call.warnings = response.warnings;
    let patch = match response.patch {
        Some(encoded) => serde_json::from_slice(&BASE64_STANDARD.decode(encoded)?)?,
        None => None,
    };
    Ok((call, patch))
}

/// Patches the object, which the API server then decodes and gives its defaults again.
pub(super) fn apply(patch: Patch, request: &mut Request, call: &mut Call) -> Result<()> {
    request.shares_labels = false;
    let mut after = request.object.clone();
    json_patch::patch(&mut after, &patch)?;
    let mut decoded = after.clone();
    for fault in request.target.decode(&mut decoded) {
        if fault.kind == FaultKind::UnknownField {
            (call.warnings).push(format!("its patch is partly dropped: {fault}"));
            after.clone_from(&decoded);
        } else {
            // No failure policy lets this through.
            call.ruling = Ruling::Denied;
            call.is_patch_unusable = true;
            (call.reasons).push(format!("its patch cannot be decoded: {fault}"));
        }
    }
    if call.ruling == Ruling::Allowed && decoded != request.object {
        request.target.apply_defaults(&mut decoded);
        call.ruling = Ruling::Patched;
        call.edit = Some(Edit {
            before: std::mem::replace(&mut request.object, decoded),
            patch,
            after,
        });
    }
    Ok(())
}
