//! The log line for a call.

use std::time::Duration;

use tracing::Level;

use crate::admission::{Answer, Decision};

/// Logs a failure, a denial and what would have been one, and with `everything` any other decision.
pub(super) fn log(webhook: &str, answer: &Answer, latency: Duration, everything: bool) {
    let review = answer.review.as_deref();
    // A level has to be a constant.
    macro_rules! decision {
        ($level:expr) => {
            tracing::event!(
                $level,
                webhook,
                outcome = answer.outcome.as_str(),
                operation = review.map(|review| review.operation.as_str()),
                kind = review.map(|review| review.kind.kind.as_str()),
                subresource = review.and_then(|review| review.subresource()),
                namespace = review.and_then(|review| review.namespace()),
                name = review.map(|review| review.name()),
                user = review.and_then(|review| review.fields.user.username.as_deref()),
                uid = review.map(|review| review.fields.uid.as_str()),
                latency_ms = milliseconds(latency),
                reason = answer.loggable_reason().as_deref(),
                "decision"
            )
        };
    }
    if answer.outcome == Decision::Failed {
        decision!(Level::ERROR);
    } else if everything
        || matches!(
            answer.outcome,
            Decision::Denied | Decision::WouldDeny | Decision::Excepted
        )
    {
        decision!(Level::INFO);
    }
}

/// To the microsecond.
pub(super) fn milliseconds(latency: Duration) -> f64 {
    latency.as_micros() as f64 / 1000.0
}
