//! What came of a call: the reply, and what logs and metrics may say of it.

use std::borrow::Cow;
use std::sync::Arc;

use http::StatusCode;

use super::reply;
use super::route::Admitted;
use super::{Deadline, Enforcement};
use crate::handler::{Denial, Notes, Review};
use crate::memory::MIB;
use crate::shared::policy::Exception;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Allowed,
    Patched,
    Denied,
    /// Allowed only because the webhook is set to warn.
    WouldDeny,
    /// Allowed as it is only because of an exception.
    Excepted,
    /// The policy turns the handler off.
    Off,
    Failed,
}

impl Decision {
    pub(crate) const ALL: [Self; 7] = [
        Self::Allowed,
        Self::Patched,
        Self::Denied,
        Self::WouldDeny,
        Self::Excepted,
        Self::Off,
        Self::Failed,
    ];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::Denied => "denied",
            Self::WouldDeny => "would_deny",
            Self::Excepted => "excepted",
            Self::Off => "off",
            Self::Failed => "failed",
        }
    }
}

/// Why a call has no verdict.
pub(super) struct Failure {
    explanation: Explanation,
    notes: Notes,
}

impl Failure {
    pub(super) fn new(ours: String) -> Self {
        Self {
            explanation: Explanation {
                ours,
                handlers: String::new(),
            },
            notes: Notes::default(),
        }
    }

    pub(super) fn late(deadline: Deadline) -> Self {
        Self::new(format!(
            "the handler did not finish within the timeout of {:?}",
            deadline.timeout
        ))
    }

    pub(super) fn introduced_by(mut self, words: &str) -> Self {
        self.explanation.ours = format!("{words}: {}", self.explanation.ours);
        self
    }

    pub(super) fn quoting(ours: String, handlers: String, notes: Notes) -> Self {
        Self {
            explanation: Explanation { ours, handlers },
            notes,
        }
    }
}

/// The runtime's words, which never quote an object, and the handler's, which might.
#[derive(Default)]
struct Explanation {
    ours: String,
    handlers: String,
}

impl Explanation {
    fn in_full(&self) -> Cow<'_, str> {
        match (self.ours.as_str(), self.handlers.as_str()) {
            (only, "") | ("", only) => only.into(),
            (ours, handlers) => format!("{ours}: {handlers}").into(),
        }
    }

    /// For readers other than the client that sent the object.
    fn for_the_record(&self, review: Option<&Review>) -> Cow<'_, str> {
        // Without a review there is no knowing the kind.
        if self.handlers.is_empty() || review.is_some_and(|review| !review.is_kind("", "Secret")) {
            return self.in_full();
        }
        let withheld = Self {
            ours: self.ours.clone(),
            handlers: "(withheld, as it may quote a Secret)".into(),
        };
        withheld.in_full().into_owned().into()
    }
}

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) outcome: Decision,
    /// `None` if the body was not a review.
    pub(crate) review: Option<Arc<Review>>,
    pub(super) notes: Notes,
    pub(super) patch: Option<Vec<u8>>,
    pub(super) denial: Option<Denial>,
    explanation: Explanation,
}

impl Answer {
    pub(super) fn admitted(review: Arc<Review>, Admitted { allow, patch }: Admitted) -> Self {
        let outcome = if patch.is_some() {
            Decision::Patched
        } else {
            Decision::Allowed
        };
        Self {
            patch,
            ..Self::ok(review, allow.notes, outcome, Explanation::default())
        }
    }

    pub(super) fn off(review: Arc<Review>) -> Self {
        Self {
            outcome: Decision::Off,
            ..Self::admitted(review, Admitted::default())
        }
    }

    /// `otherwise` says what the object would do without the `exception`, as in "be denied".
    pub(super) fn excepted(review: Arc<Review>, exception: &Exception, otherwise: Failure) -> Self {
        let (
            Exception {
                webhook,
                until,
                reason,
                ..
            },
            Failure {
                mut explanation,
                mut notes,
            },
        ) = (exception, otherwise);
        explanation.ours = format!(
            "{exception} is excepted from {webhook} until {until} ({reason}); otherwise this would {}",
            explanation.ours
        );
        notes.warnings.push(explanation.in_full().into());
        notes.audit.push((
            "exception".into(),
            explanation.for_the_record(Some(&review)).into(),
        ));
        Self::ok(review, notes, Decision::Excepted, explanation)
    }

    pub(super) fn denied(
        review: Arc<Review>,
        denial: Denial,
        mut notes: Notes,
        enforcement: Enforcement,
    ) -> Self {
        let explanation = Explanation {
            ours: String::new(),
            handlers: reply::message_of(&review, &denial),
        };
        if enforcement == Enforcement::Deny {
            return Self {
                denial: Some(denial),
                ..Self::ok(review, notes, Decision::Denied, explanation)
            };
        }
        if denial.fields.is_empty() {
            notes
                .warnings
                .push(format!("would be denied: {}", explanation.handlers));
        }
        notes.warnings.extend(
            denial
                .fields
                .iter()
                .map(|error| format!("would be denied: {error}")),
        );
        notes.audit.push((
            "would-deny".into(),
            explanation.for_the_record(Some(&review)).into(),
        ));
        Self::ok(review, notes, Decision::WouldDeny, explanation)
    }

    pub(super) fn failed(
        review: Option<Arc<Review>>,
        failure: Failure,
        enforcement: Enforcement,
    ) -> Self {
        let Failure {
            explanation,
            mut notes,
        } = failure;
        match review {
            Some(review) if enforcement == Enforcement::Warn => {
                notes
                    .warnings
                    .push(format!("not checked: {}", explanation.in_full()));
                notes.audit.push((
                    "failed".into(),
                    explanation.for_the_record(Some(&review)).into(),
                ));
                Self::ok(review, notes, Decision::Failed, explanation)
            }
            // Only an HTTP error is left to `failurePolicy`: `allowed: false` would override it.
            _ => {
                let status = if review.is_some() {
                    StatusCode::INTERNAL_SERVER_ERROR
                } else {
                    StatusCode::BAD_REQUEST
                };
                Self {
                    review,
                    explanation,
                    ..Self::turned_away(status, String::new())
                }
            }
        }
    }

    /// For a call that was turned away before its body was looked at.
    pub(crate) fn turned_away(status: StatusCode, reason: String) -> Self {
        Self {
            status,
            outcome: Decision::Failed,
            review: None,
            notes: Notes::default(),
            patch: None,
            denial: None,
            explanation: Failure::new(reason).explanation,
        }
    }

    pub(crate) fn no_memory() -> Self {
        let reason = "too many large requests at once".into();
        Self::turned_away(StatusCode::SERVICE_UNAVAILABLE, reason)
    }

    /// Asks for a retry in its place, if other calls took the memory that its handler needed.
    pub(crate) fn unless_crowded_out(self, was_crowded_out: bool) -> Self {
        // A webhook that only warns has admitted the object as not checked, and must not block it.
        let is_excused = self.outcome == Decision::Failed && self.status.is_success();
        if !was_crowded_out || is_excused {
            return self;
        }
        Self {
            review: self.review,
            ..Self::no_memory()
        }
    }

    pub(crate) fn unknown_path(path: &str) -> Self {
        let reason = format!("no webhook has the path {path}");
        Self::turned_away(StatusCode::NOT_FOUND, reason)
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        let reason = format!("the body is larger than the limit of {} MiB", limit / MIB);
        Self::turned_away(StatusCode::PAYLOAD_TOO_LARGE, reason)
    }

    fn ok(review: Arc<Review>, notes: Notes, outcome: Decision, explanation: Explanation) -> Self {
        Self {
            status: StatusCode::OK,
            outcome,
            review: Some(review),
            notes,
            patch: None,
            denial: None,
            explanation,
        }
    }

    /// The reply, as it goes on the wire.
    pub(crate) fn body(&self) -> Vec<u8> {
        let review = self.review.as_deref();
        match (review.filter(|_| self.status.is_success()), &self.denial) {
            (Some(review), None) => reply::allowed(review, self.patch.as_deref(), &self.notes),
            (Some(review), Some(denial)) => {
                reply::denied(review, denial, &self.reason(), &self.notes)
            }
            (None, _) => {
                let uid = review.map(|review| review.fields.uid.as_str());
                reply::failure_status(self.status, &self.reason(), uid)
            }
        }
    }

    /// Why it was denied or failed, for the client that sent the object.
    pub(super) fn reason(&self) -> Cow<'_, str> {
        self.explanation.in_full()
    }

    /// Why it was denied or failed, fit for a log.
    pub(crate) fn loggable_reason(&self) -> Option<Cow<'_, str>> {
        Some(self.explanation.for_the_record(self.review.as_deref()))
            .filter(|reason| !reason.is_empty())
    }
}
