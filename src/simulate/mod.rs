//! `kb-rs try`: the API server's part in admission, played offline.
//!
//! Matching, call order and display live here. The project's binary only answers reviews.

pub mod apiserver;
mod call;
mod chain;
pub mod conditions;
mod decision;
mod decoded;
mod diff;
mod kinds;
mod matching;
#[path = "../../runtime/src/client/protocol.rs"]
mod protocol;
pub mod report;
mod request;
mod server;
mod world;

pub use chain::{Chain, Cluster};
pub use decision::{Decision, Verdict};
pub use kinds::Kinds;
pub use request::{Shape, User, requests};
