//! Certificates that the replicas issue, share and renew by themselves, through one Secret.
//!
//! This is the part that talks to the cluster; [`rotation`](super::rotation) makes the decisions.

mod backoff;
mod keeper;
mod target;
mod watch;

pub(super) use keeper::start;
pub(crate) use target::{Service, Target};

use super::rotation::Lifetimes;

pub(crate) struct Settings {
    /// The name of the Secret, which is in the Service's namespace.
    pub(crate) secret: String,
    pub(crate) service: Service,
    pub(crate) targets: Vec<Target>,
    pub(crate) lifetimes: Lifetimes,
}
