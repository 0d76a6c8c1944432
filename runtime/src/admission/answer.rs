//! What came of a call: the reply, and what logs and metrics may say of it.

use std::borrow::Cow;
use std::sync::Arc;

use http::StatusCode;

use super::Enforcement;
use super::reply::{self, Status};
use super::route::Admitted;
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
    pub(crate) body: Vec<u8>,
    pub(crate) outcome: Decision,
    /// `None` if the body was not a review.
    pub(crate) review: Option<Arc<Review>>,
    explanation: Explanation,
}

impl Answer {
    pub(super) fn admitted(review: Arc<Review>, Admitted { allow, patch }: Admitted) -> Self {
        let body = reply::allowed(&review, patch.as_deref(), allow.notes);
        let outcome = if patch.is_some() {
            Decision::Patched
        } else {
            Decision::Allowed
        };
        Self::ok(review, body, outcome, Explanation::default())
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
        let body = reply::allowed(&review, None, notes);
        Self::ok(review, body, Decision::Excepted, explanation)
    }

    pub(super) fn denied(
        review: Arc<Review>,
        denial: Denial,
        mut notes: Notes,
        enforcement: Enforcement,
    ) -> Self {
        let status = Status::of_denial(&review, &denial);
        let explanation = Explanation {
            ours: String::new(),
            handlers: status.message.clone(),
        };
        if enforcement == Enforcement::Deny {
            let body = reply::denied(&review, status, notes);
            return Self::ok(review, body, Decision::Denied, explanation);
        }
        if denial.fields.is_empty() {
            notes
                .warnings
                .push(format!("would be denied: {}", status.message));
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
        let body = reply::allowed(&review, None, notes);
        Self::ok(review, body, Decision::WouldDeny, explanation)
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
                let body = reply::allowed(&review, None, notes);
                Self::ok(review, body, Decision::Failed, explanation)
            }
            // Only an HTTP error is left to `failurePolicy`: `allowed: false` would override it.
            _ => {
                let status = if review.is_some() {
                    StatusCode::INTERNAL_SERVER_ERROR
                } else {
                    StatusCode::BAD_REQUEST
                };
                let uid = review.as_ref().map(|review| review.fields.uid.as_str());
                let body = reply::failure_status(status, &explanation.in_full(), uid);
                Self {
                    status,
                    body,
                    outcome: Decision::Failed,
                    review,
                    explanation,
                }
            }
        }
    }

    /// For a call that was turned away before its body was looked at.
    pub(crate) fn turned_away(status: StatusCode, reason: String) -> Self {
        let body = reply::failure_status(status, &reason, None);
        Self {
            status,
            body,
            outcome: Decision::Failed,
            review: None,
            explanation: Failure::new(reason).explanation,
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

    fn ok(review: Arc<Review>, body: Vec<u8>, outcome: Decision, explanation: Explanation) -> Self {
        Self {
            status: StatusCode::OK,
            body,
            outcome,
            review: Some(review),
            explanation,
        }
    }

    /// Why it was denied or failed, fit for a log.
    pub(crate) fn loggable_reason(&self) -> Option<Cow<'_, str>> {
        Some(self.explanation.for_the_record(self.review.as_deref()))
            .filter(|reason| !reason.is_empty())
    }
}
