//! The server behind a kb-rs project: it turns plain async functions into Kubernetes admission
//! webhooks.
//!
//! ```no_run
//! use k8s_openapi::api::core::v1::Pod;
//! use kb_runtime::prelude::*;
//! use kb_runtime::{Routes, Startup};
//!
//! struct State;
//!
//! async fn mutate(pod: &mut Pod, request: &Request<Pod>, _state: &State) -> Verdict {
//!     if request.namespace() == Some("frozen") {
//!         return Err(deny("this namespace takes no new Pods"));
//!     }
//!     pod.labels_mut().insert("checked".into(), "true".into());
//!     Ok(allow())
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let routes = Routes::new().mutating("/mutate--v1-pod", mutate);
//!     kb_runtime::main(routes, async |_: Startup| Ok(State))
//! }
//! ```
//!
//! # Features
//!
//! | Feature | Gives | On |
//! |-|-|-|
//! | `cache` | `Cache` and `Startup::cache` | When `kb-rs generate` finds code that names `kb_runtime::Cache` |
//! | `chain` | `Routes::mutating_bundle` | When `kb-rs generate` finds a bundle of mutators |
//! | `conversion` | The `conversion` module, `Routes::converting`, and tests for conversions | When `kb-rs generate` finds a conversion |
//! | `mimalloc` | mimalloc as the global allocator. Turn it off to choose your own | By default |
//! | `testing` | The `testing` module | In a project's `[dev-dependencies]` |
//!
//! The program that uses this crate picks the Kubernetes version, with a feature of `k8s-openapi`
//! such as `latest`.

#![forbid(unsafe_code)]

mod admission;
#[cfg(feature = "cache")]
mod cache;
mod certs;
mod client;
pub mod connect;
#[cfg(feature = "conversion")]
pub mod conversion;
mod handler;
mod json;
mod memory;
mod offline;
mod panics;
mod patch;
mod policy;
pub mod prelude;
mod process;
mod readiness;
mod routes;
mod server;
#[expect(dead_code, reason = "parts of it serve only the `kb-rs` command")]
mod shared;
#[cfg(feature = "testing")]
pub mod testing;

#[cfg(feature = "cache")]
pub use cache::{Cache, Snapshot};
pub use handler::{
    Allow, FieldError, Mutator, Operation, Refusal, Request, Startup, Validator, Verdict,
    all_containers, allow, containers_mut, deny, deny_fields, pod_limits, pod_requests,
};
pub use json::DecodeError;
pub use process::main;
pub use readiness::ReadinessHold;
pub use routes::Routes;
pub use shared::image::{Image, InvalidImage};
pub use shared::quantity::{InvalidQuantity, Quantity};
pub use shared::resources::Amounts;

/// Decoding an object is mostly small allocations, which mimalloc makes much faster.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
