//! `kb-rs try`: the API server's part in admission, played offline.
//!
//! A [`Trial`] turns each object into a request and passes it through the `chain` of plugins and
//! webhooks. The `world` is what is known of the cluster. The project's binary only answers reviews.

pub mod apiserver;
pub mod audit;
mod bundle;
mod call;
mod chain;
pub mod conditions;
mod decision;
mod diff;
mod kinds;
mod live;
mod manifest;
mod matching;
mod merge;
mod outcome;
mod packed;
pub mod report;
mod request;
mod review;
mod server;
mod trial;
mod world;

pub use decision::{Finding, Verdict};
pub use kinds::Kinds;
pub use live::Live;
pub use outcome::{Outcome, Part};
pub use review::User;
pub use trial::{Inputs, Shape, Trial, Webhooks};
