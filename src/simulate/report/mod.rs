//! Decisions as people and scripts read them.

pub mod ci;
mod json;
mod problems;
mod tally;
mod text;

pub use json::as_json;
pub use problems::as_case;
pub use tally::Tally;
pub use text::describe;

/// How much of each decision to show.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// Only objects with a denial, a failure, a warning or no verdict, and no diffs.
    Problems,
    /// Every object, and the webhooks that match it.
    Calls,
    /// Also why each other webhook does not match.
    Everything,
}
