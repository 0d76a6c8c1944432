//! From the bytes of an AdmissionReview to the bytes of its reply. No sockets.

mod answer;
mod bundle;
#[cfg(feature = "chain")]
mod chain;
mod deadline;
mod envelope;
mod exceptions;
mod image_updates;
mod notes;
pub(crate) mod objects;
mod reply;
mod route;
mod sitting;
pub(crate) mod workloads;

pub(crate) use answer::{Answer, Decision};
pub(crate) use bundle::Bundle;
pub(crate) use deadline::Deadline;
pub(crate) use reply::failure_status;
pub(crate) use route::{Enforcement, Judge, Route};

use crate::memory::MIB;

/// The largest review that is read. The API server takes objects of up to 3 MiB, a review holds
/// two, and base64 and JSON escapes make them longer.
pub(crate) const MAX_REVIEW_BYTES: usize = 16 * MIB;
