//! The conversion endpoint. It needs no state, so it answers from the moment the port is open.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, StatusCode};
use hyper::body::Incoming;
use prometheus_client::metrics::counter::Counter;
use tokio::time::Instant;

use super::body::BodyLimit;
use super::connections::Activity;
use super::decisions;
use super::metrics::{Metrics, PathMetrics};
use crate::admission::Answer;
use crate::conversion::{self, Converter, Reply, Unanswered};
use crate::memory::{KIB, Pool, Reservation};

/// The pool counts reviews and their replies.
static LIMIT: BodyLimit = BodyLimit {
    largest: conversion::MAX_REVIEW_BYTES,
    memory: Pool::new(conversion::MAX_MEMORY_BYTES, 64 * KIB),
};

/// A larger review gets a thread of its own, so that it does not hold up other calls.
const LARGEST_INLINE: usize = 256 * KIB;

const CONVERTED: &str = "converted";
const FAILED: &str = "failed";

pub(super) struct Conversions {
    converter: Arc<Converter>,
    metrics: PathMetrics,
    dropped_fields: Counter,
    log_successes: bool,
}

/// A reply, which keeps its claim on memory until it has been sent.
struct Outgoing {
    body: Vec<u8>,
    _memory: Reservation,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

impl Conversions {
    pub(super) fn new(converter: Converter, metrics: &Metrics, log_successes: bool) -> Self {
        Self {
            converter: Arc::new(converter),
            metrics: metrics.for_path(conversion::PATH, &[CONVERTED, FAILED]),
            dropped_fields: metrics.dropped_fields(conversion::PATH),
            log_successes,
        }
    }

    pub(super) async fn respond(
        &self,
        request: Request<Incoming>,
        start: Instant,
        activity: &Activity,
    ) -> (StatusCode, Bytes) {
        let _in_flight = self.metrics.in_flight();
        let answered = match LIMIT.read_post(request, start).await {
            Ok((review, memory, _)) => activity.while_busy(self.convert(review, memory)).await,
            Err(refusal) => Err(refusal),
        };
        match answered {
            Ok((reply, _memory)) => {
                let reason = reply.fault.as_ref().map(|fault| fault.reason.as_str());
                self.record(start, Some(reply.objects), reason);
                if let Some(first) = &reply.first_dropped {
                    self.dropped_fields.inc_by(reply.dropped as u64);
                    tracing::warn!(count = reply.dropped, first, "dropped kept fields");
                }
                let body = reply.body;
                (
                    StatusCode::OK,
                    Bytes::from_owner(Outgoing { body, _memory }),
                )
            }
            Err(refusal) => {
                self.record(start, None, refusal.loggable_reason().as_deref());
                (refusal.status, refusal.body().into())
            }
        }
    }

    async fn convert(
        &self,
        review: Vec<u8>,
        mut memory: Reservation,
    ) -> Result<(Reply, Reservation), Answer> {
        let is_small = review.len() <= LARGEST_INLINE;
        let converter = Arc::clone(&self.converter);
        let work = move || Ok((converter.answer(&review, &mut memory)?, memory));
        let answered = if is_small {
            work()
        } else {
            let task = tokio::task::spawn_blocking(work);
            task.await.expect("a conversion catches its panics")
        };
        answered.map_err(|unanswered| match unanswered {
            Unanswered::NoMemory => Answer::no_memory(),
            Unanswered::NotAReview(error) => Answer::turned_away(
                StatusCode::BAD_REQUEST,
                format!("the body is not a ConversionReview: {error}"),
            ),
        })
    }

    /// `reason` is why the call failed, if it did.
    fn record(&self, start: Instant, objects: Option<usize>, reason: Option<&str>) {
        let latency = start.elapsed();
        let outcome = if reason.is_some() { FAILED } else { CONVERTED };
        self.metrics.record(outcome, latency);
        let (webhook, latency_ms) = (conversion::PATH, decisions::milliseconds(latency));
        if reason.is_some() {
            tracing::error!(webhook, outcome, objects, latency_ms, reason, "conversion");
        } else if self.log_successes {
            tracing::info!(webhook, outcome, objects, latency_ms, "conversion");
        }
    }
}
