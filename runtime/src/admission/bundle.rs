//! Several handlers behind one webhook. Each answers as it would alone, and the answers become one.

use std::sync::Arc;

use http::StatusCode;

use super::answer::{Answer, Failure};
use super::notes::key_in_bundle;
use super::route::Admitted;
use super::sitting::{Part, Sitting};
use super::{Deadline, Enforcement, Route};
use crate::handler::{Allow, AnyState, Denial, Notes};
use crate::json;

pub(crate) struct Bundle {
    pub(crate) path: &'static str,
    /// The paths of its routes, in call order.
    pub(crate) members: &'static [&'static str],
    /// Whether it is registered with `failurePolicy: Ignore`. The API server would then drop the
    /// whole reply for one member's failure, so the bundle drops just that member's part.
    pub(crate) fails_open: bool,
    /// For mutators, the most turns that each gets.
    #[cfg(feature = "chain")]
    pub(crate) rounds: Option<u32>,
}

impl Bundle {
    pub(crate) fn new(path: &'static str, members: &'static [&'static str]) -> Self {
        Self {
            path,
            members,
            fails_open: false,
            #[cfg(feature = "chain")]
            rounds: None,
        }
    }

    /// What each of its `routes` answers. An `Err` is the answer to a body that is no review.
    pub(crate) async fn ask<'a>(
        &self,
        routes: &[&'a Arc<Route>],
        body: Vec<u8>,
        deadline: Deadline,
        state: &Arc<AnyState>,
    ) -> Result<Vec<Part<'a>>, Answer> {
        let sitting = Sitting::open(body, state.clone(), state.policy.current())
            .map_err(|reason| Answer::failed(None, Failure::new(reason), Enforcement::Deny))?;
        #[cfg(feature = "chain")]
        if let Some(rounds) = self.rounds {
            return Ok(self.ask_in_turn(routes, sitting, rounds, deadline).await);
        }
        Ok(sitting.ask(routes, deadline).await)
    }

    /// Whether a member's `answer` keeps the request from being admitted.
    pub(super) fn is_stopped_by(&self, answer: &Answer) -> bool {
        let is_ignored = self.fails_open && answer.status == StatusCode::INTERNAL_SERVER_ERROR;
        answer.denial.is_some() || !(answer.status.is_success() || is_ignored)
    }

    /// The one reply. A denial comes before a failure, which `failurePolicy` might let through.
    pub(crate) fn combine(&self, parts: &[Part<'_>]) -> Answer {
        let review = parts.iter().find_map(|part| part.answer.review.clone());
        let review = review.expect("a bundle has a member, which was given the review");
        let notes = self.notes(parts);
        let stopping = Vec::from_iter(parts.iter().filter(|it| self.is_stopped_by(&it.answer)));
        let lines = stopping.iter().map(|part| line(part));
        let message = Vec::from_iter(lines).join("\n");

        if let Some(denial) = joint_denial(&stopping, &message) {
            return Answer::denied(review, denial, notes, Enforcement::Deny);
        }
        // The greatest is the one that asks for a retry.
        if let Some(status) = stopping.iter().map(|part| part.answer.status).max() {
            let mut failed = Answer::turned_away(status, message);
            failed.review = Some(review);
            return failed;
        }
        let patch = joint_patch(parts);
        let allow = Allow { notes };
        Answer::admitted(review, Admitted { allow, patch })
    }

    fn notes(&self, parts: &[Part<'_>]) -> Notes {
        let mut notes = Notes::default();
        for part @ Part { route, answer, .. } in parts {
            let key = |key: &str| key_in_bundle(route.name(), key);
            notes.warnings.extend_from_slice(&answer.notes.warnings);
            let annotations = answer.notes.audit.iter();
            (notes.audit).extend(annotations.map(|(own, value)| (key(own), value.clone())));
            if !answer.status.is_success() && !self.is_stopped_by(answer) {
                let reason = answer.loggable_reason().unwrap_or_default();
                notes.warnings.push(format!("skipped: {}", line(part)));
                notes.audit.push((key("failed"), reason.into()));
            }
        }
        notes
    }
}

fn line(part: &Part<'_>) -> String {
    format!("[{}] {}", part.route.name(), part.answer.reason())
}

/// One denial that has every field error, if any of the `stopping` members denies.
fn joint_denial(stopping: &[&Part<'_>], message: &str) -> Option<Denial> {
    let mut code = (stopping.iter().find_map(|part| part.answer.denial.as_ref()))?.code;
    let (mut fields, mut has_only_fields) = (Vec::new(), true);
    for Part { route, answer, .. } in stopping {
        let own = answer.denial.as_ref().map_or(&[][..], |it| &it.fields);
        has_only_fields &= !own.is_empty();
        fields.extend(own.iter().cloned().map(|mut error| {
            error.message = format!("{} [{}]", error.message, route.name());
            error
        }));
    }
    // For 422, kubectl prints the field errors and leaves out the message.
    if code == 422 && !fields.is_empty() && !has_only_fields {
        code = 403;
    }
    Some(Denial {
        code,
        message: message.to_owned(),
        fields,
    })
}

/// Each patch was made for the result of the one before, so their operations in a row are exact.
fn joint_patch(parts: &[Part<'_>]) -> Option<Vec<u8>> {
    let patches = parts.iter().filter_map(|part| part.answer.patch.as_deref());
    let mut operations = patches.map(|list| &list[1..list.len() - 1]).peekable();
    operations.peek()?;
    let mut patch = Vec::new();
    json::write_joined(&mut patch, *b"[]", operations, Vec::extend_from_slice);
    Some(patch)
}
