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

#![forbid(unsafe_code)]

mod admission;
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
pub mod prelude;
mod process;
mod readiness;
mod routes;
mod server;
#[expect(dead_code, reason = "parts of it serve only the `kb-rs` command")]
mod shared;
#[cfg(feature = "testing")]
pub mod testing;

pub use handler::{
    Allow, FieldError, Mutator, Operation, Refusal, Request, Startup, Validator, Verdict,
    all_containers, allow, containers_mut, deny, deny_fields,
};
pub use json::DecodeError;
pub use process::main;
pub use readiness::ReadinessHold;
pub use routes::Routes;

/// Decoding an object is mostly small allocations, which mimalloc makes much faster.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
