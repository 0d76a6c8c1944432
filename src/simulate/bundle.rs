//! One call to a bundle of mutators, asked of each member in turn so that each keeps its own part.
//!
//! Validators need nothing like this: in a bundle, each judges the same object as it would alone.

use anyhow::{Context, Result};
use json_patch::Patch;

use super::call::{apply, ask, uncalled};
use super::decision::{Call, Edit, Ruling, Verdict};
use super::matching::Hook;
use super::request::Request;
use super::server::Server;
use super::world::World;
use crate::model::bundle::{rounds, time_for_a_turn};

/// Takes the same turns as the runtime's `admission/chain.rs`. The API server sees only the end, so
/// between members it applies no defaults and matches nothing again.
pub(super) fn call_in_turn<'a>(
    members: &[Hook<'a>],
    request: &mut Request,
    server: &mut Server,
    world: &mut World,
) -> Result<Vec<Call<'a>>> {
    let sent = request.object.clone();
    let timeout = time_for_a_turn(&members[0].webhook, members.len());
    let is_stopped = |calls: &[Call]| {
        calls
            .iter()
            .any(|it| it.ruling.verdict() != Verdict::Allowed)
    };
    let (mut calls, mut operations) = (Vec::new(), Vec::new());
    let mut seen = vec![None; members.len()];
    'rounds: for round in 0..rounds(&members[0].webhook) {
        for (hook, seen) in members.iter().zip(&mut seen) {
            if hook.is_off {
                calls.extend((round == 0).then(|| uncalled(hook, hook.matches(request, world))));
                continue;
            }
            if *seen == Some(operations.len()) {
                continue;
            }
            let (mut call, patch) = ask(hook, timeout, request, server, world)?;
            if let Some(patch) = patch {
                let before = request.object.clone();
                json_patch::patch(&mut request.object, &patch).with_context(|| {
                    format!("the patch from {} does not fit", hook.webhook.name)
                })?;
                operations.extend_from_slice(&patch);
                call.ruling = Ruling::Patched;
                call.edit = Some(Edit {
                    patch,
                    before,
                    after: request.object.clone(),
                });
            }
            *seen = Some(operations.len());
            call.is_reinvocation = round > 0;
            let is_unknown = call.ruling == Ruling::Undetermined;
            calls.push(call);
            if is_unknown {
                break 'rounds;
            }
        }
        if is_stopped(&calls) {
            break;
        }
    }
    request.object = sent;
    if !is_stopped(&calls) {
        apply_as_one(Patch(operations), request, &mut calls)?;
    }
    Ok(calls)
}

/// What the API server makes of the whole `patch` is told of the last member that added to it.
fn apply_as_one(patch: Patch, request: &mut Request, calls: &mut [Call]) -> Result<()> {
    let mut patchers = Vec::from_iter(calls.iter_mut().filter(|it| it.edit.is_some()));
    let Some(last) = patchers.pop() else {
        return Ok(());
    };
    let own = last.edit.take();
    last.ruling = Ruling::Allowed;
    apply(patch, request, last)?;
    match (&mut last.edit, own) {
        (Some(whole), Some(own)) => (whole.patch, whole.before) = (own.patch, own.before),
        // Together they have changed nothing.
        _ => (patchers.into_iter()).for_each(|it| (it.ruling, it.edit) = (Ruling::Allowed, None)),
    }
    Ok(())
}
