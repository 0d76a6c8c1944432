//! Converts custom resources between their versions.
//!
//! One version of a kind is the hub and each other is a spoke. A function for each spoke says how
//! it differs from the hub, and everything else carries over untouched: see [`Conversion`].

mod converter;
mod correspondence;
mod declaration;
mod edits;
mod fault;
mod gaps;
mod kept;
mod lazy_json;
mod leg;
mod loss;
mod metadata;
pub(crate) mod path;
pub(crate) mod plan;
mod review;
pub(crate) mod schema;
mod unknown;
pub(crate) mod validity;
pub(crate) mod version;

pub(crate) use converter::Converter;
pub use declaration::Conversion;
pub(crate) use declaration::{Declaration, Declare, declare};
pub(crate) use review::{Reply, Unanswered};

use crate::memory::MIB;

/// The one URL path for every kind.
pub(crate) const PATH: &str = "/convert";

/// The largest review that is read: a list of 10,000 objects of 10 kB, with room to spare.
pub(crate) const MAX_REVIEW_BYTES: usize = 128 * MIB;

/// What reviews and their replies may take together: the largest, with a reply twice its size.
pub(crate) const MAX_MEMORY_BYTES: usize = 3 * MAX_REVIEW_BYTES;
