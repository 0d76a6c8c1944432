//! Runs the mutators of a bundle one after another, each on the object that the one before left.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::answer::Failure;
use super::sitting::{Part, Sitting};
use super::{Bundle, Deadline, Route};
use crate::{json, memory};

impl Bundle {
    /// A denial does not end the first round, so that the user gets every denial at once.
    pub(super) async fn ask_in_turn<'a>(
        &self,
        routes: &[&'a Arc<Route>],
        mut sitting: Arc<Sitting>,
        rounds: u32,
        whole: Deadline,
    ) -> Vec<Part<'a>> {
        // A fixed share, so that no member's time depends on how slow another is.
        let share = whole.timeout / (routes.len() as u32 * rounds);
        let mut parts = Vec::<Part>::new();
        // How many patches there have been, and how many there were after each member's last turn.
        let (mut patches, mut seen) = (0, vec![None; routes.len()]);
        // Why the members from here on cannot be given the patched object.
        let mut obstacle = None;
        for _ in 0..rounds {
            for (&route, seen) in routes.iter().zip(&mut seen) {
                if *seen == Some(patches) {
                    continue;
                }
                if let Some(patch) = parts.last().and_then(|part| part.answer.patch.as_ref()) {
                    let patching = Box::pin(async { patched(&sitting, patch) });
                    let outcome = memory::noting_crowding(patching).await;
                    match outcome {
                        (Ok(next), _) => sitting = next,
                        (Err(reason), was_crowded_out) => {
                            obstacle = Some((reason, was_crowded_out))
                        }
                    }
                }
                let mut deadline = Deadline::after(share, Instant::now());
                deadline.at = deadline.at.min(whole.at);
                if let Some((reason, was_crowded_out)) = &obstacle {
                    let why = Failure::new(format!("cannot pass on the patched object: {reason}"));
                    let answer = sitting.fail(route, why, deadline).await;
                    parts.push(Part {
                        route,
                        answer: answer.unless_crowded_out(*was_crowded_out),
                        latency: Duration::ZERO,
                    });
                } else {
                    parts.extend(sitting.ask(&[route], deadline).await);
                }
                patches += usize::from(parts.last().is_some_and(|it| it.answer.patch.is_some()));
                *seen = Some(patches);
            }
            if parts.iter().any(|part| self.is_stopped_by(&part.answer)) {
                break;
            }
        }
        parts
    }
}

/// The same review, with `patch` applied to its object.
fn patched(sitting: &Sitting, patch: &[u8]) -> Result<Arc<Sitting>, String> {
    let review = &sitting.review;
    let (start, text) = (review.fields.object.zip(review.object())).ok_or("there is none")?;
    let mut reader = text.reader();
    let object = json::Decoder::decode::<Value>(&mut reader);
    let mut object = object.map_err(|error| error.to_string())?;
    // These errors could quote the object.
    let patch: json_patch::Patch =
        serde_json::from_slice(patch).or(Err("it is nested too deeply"))?;
    json_patch::patch(&mut object.value, &patch).or(Err("the patch does not fit"))?;

    let whole = review.body.as_bytes();
    let mut body = whole[..start].to_vec();
    json::write(&mut body, &object.value);
    body.extend_from_slice(&whole[start + reader.offset()..]);
    Sitting::open(body, sitting.state.clone(), sitting.in_force.clone())
}
