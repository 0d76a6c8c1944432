//! What a handler is, gets and can say.

mod containers;
mod field_error;
mod finalizers;
mod function;
mod request;
mod resources;
mod review;
mod startup;
mod verdict;

pub(crate) use containers::as_container;
pub use containers::{all_containers, containers_mut};
pub use field_error::FieldError;
pub use function::{Mutator, Validator};
pub(crate) use request::Baseline;
pub use request::{Operation, Request};
pub use resources::{pod_limits, pod_requests};
pub(crate) use review::{Fields, Review};
pub use startup::Startup;
pub(crate) use startup::{AnyState, NewState};
pub use verdict::{Allow, Refusal, Verdict, allow, deny, deny_fields};
pub(crate) use verdict::{Cause, Denial, Notes};
