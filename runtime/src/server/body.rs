//! Reads a request's body within limits on its size, its time and the memory of all bodies.

use std::time::Duration;

use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::Instant;

use crate::admission::{Answer, Deadline, MAX_REVIEW_BYTES};
use crate::memory::{KIB, MIB, Pool, Reservation};

const LONGEST_READ: Duration = Duration::from_secs(10);

pub(super) struct BodyLimit {
    pub(super) largest: usize,
    /// Drawn on as bytes arrive, so that announcing a large body reserves nothing.
    pub(super) memory: Pool,
}

pub(super) static ADMISSION: BodyLimit = BodyLimit {
    largest: MAX_REVIEW_BYTES,
    memory: Pool::new(48 * MIB, 32 * KIB),
};

impl BodyLimit {
    /// The body of a request that arrived at `start`, its claim on memory, and when to reply by.
    pub(super) async fn read_post(
        &'static self,
        request: Request<Incoming>,
        start: Instant,
    ) -> Result<(Vec<u8>, Reservation, Deadline), Answer> {
        if request.method() != Method::POST {
            return Err(Answer::turned_away(
                StatusCode::METHOD_NOT_ALLOWED,
                "a webhook takes only POST".into(),
            ));
        }
        let deadline = Deadline::from_query(request.uri().query(), start);
        let too_slow = |_| {
            Answer::turned_away(
                StatusCode::REQUEST_TIMEOUT,
                "the body did not arrive in time".into(),
            )
        };
        let reading = self.collect(request.into_body());
        let (body, memory) =
            tokio::time::timeout_at(deadline.at.min(start + LONGEST_READ), reading)
                .await
                .map_err(too_slow)??;
        Ok((body, memory, deadline))
    }

    async fn collect(&'static self, mut body: Incoming) -> Result<(Vec<u8>, Reservation), Answer> {
        // More than the whole pool would not fit on a retry either.
        let largest = self.largest.min(self.memory.capacity());
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > largest {
            return Err(Answer::too_large(largest));
        }
        let mut bytes = Vec::with_capacity(announced);
        let mut memory = self.memory.reservation();
        while !body.is_end_stream()
            && let Some(frame) = body.frame().await
        {
            let frame = frame.map_err(|error| {
                Answer::turned_away(
                    StatusCode::BAD_REQUEST,
                    format!("cannot read the body: {error}"),
                )
            })?;
            let Some(data) = frame.data_ref() else {
                continue;
            };
            if bytes.len() + data.len() > largest {
                return Err(Answer::too_large(largest));
            }
            memory.spend(data.len()).map_err(|_| Answer::no_memory())?;
            bytes.extend_from_slice(data);
        }
        Ok((bytes, memory))
    }
}
