//! Putting a project into a cluster, taking it out, and telling whether it works.
//!
//! A [`Release`] is what kustomize renders, and [`Installed`] is what the cluster holds. [`plan`] is
//! a pure function from the two to [`Step`]s. The API server checks every step before any is taken.

mod execute;
mod installed;
mod kubectl;
mod lockout;
mod objects;
pub mod plan;
mod plurals;
mod release;
pub mod status;
mod step;
#[cfg(test)]
mod tests;

pub use execute::{check, take};
pub use installed::{Installed, configurations_of};
pub use kubectl::Kubectl;
pub use lockout::{NodeAgents, lock_outs};
pub use plurals::wrong_plural;
pub use release::{Image, Release};
pub use step::Step;
