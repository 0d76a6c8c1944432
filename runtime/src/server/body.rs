//! Reads a request's body within limits on its size, its time and the memory of all bodies.

use std::time::Duration;

use http::StatusCode;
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
    /// The body of a request that arrived at `start`, and its claim on memory.
    pub(super) async fn read(
        &'static self,
        body: Incoming,
        start: Instant,
        deadline: Deadline,
    ) -> Result<(Vec<u8>, Reservation), Answer> {
        let too_slow = |_| {
            Answer::turned_away(
                StatusCode::REQUEST_TIMEOUT,
                "the body did not arrive in time".into(),
            )
        };
        tokio::time::timeout_at(deadline.at.min(start + LONGEST_READ), self.collect(body))
            .await
            .map_err(too_slow)?
    }

    async fn collect(&'static self, mut body: Incoming) -> Result<(Vec<u8>, Reservation), Answer> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > self.largest {
            return Err(Answer::too_large(self.largest));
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
            if bytes.len() + data.len() > self.largest {
                return Err(Answer::too_large(self.largest));
            }
            memory.spend(data.len()).map_err(|_| {
                Answer::turned_away(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "too many large requests at once".into(),
                )
            })?;
            bytes.extend_from_slice(data);
        }
        Ok((bytes, memory))
    }
}
