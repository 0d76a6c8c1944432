//! Tests a handler through the server's own request path, with no socket and no cluster.
//!
//! ```
//! # use k8s_openapi::api::core::v1::Pod;
//! # use kb_runtime::prelude::*;
//! # use kb_runtime::{Routes, Startup, testing::Webhook};
//! async fn validate(pod: &Pod, _request: &Request<Pod>, _state: &()) -> Verdict {
//!     if pod.labels().contains_key("team") { Ok(allow()) } else { Err(deny("needs a team label")) }
//! }
//!
//! # #[tokio::main] async fn main() {
//! let routes = Routes::new().validating("/validate--v1-pod", validate);
//! let webhook = Webhook::new(validate, routes, async |_: Startup| Ok(()));
//! let outcome = webhook.create("{apiVersion: v1, kind: Pod, metadata: {name: web}}").await;
//! outcome.assert_denied("team label");
//! # }
//! ```
//!
//! Markers play no part: the handler gets whatever it is sent. Nor are API defaults applied.

#[cfg(feature = "conversion")]
mod conversion;
mod kinds;
mod manifest;
mod markers;
mod outcome;
mod review;
mod webhook;

#[cfg(feature = "conversion")]
pub use conversion::{ConversionTest, assert_round_trips};
pub use manifest::Manifest;
pub use markers::assert_generated;
pub use outcome::Outcome;
pub use webhook::Webhook;
