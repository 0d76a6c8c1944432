//! Certificates that the replicas issue, share and renew by themselves, through one Secret.
//!
//! This is the part that talks to the cluster; [`rotation`](super::rotation) makes the decisions.

mod keeper;
mod target;
mod watch;

use std::time::Duration;

pub(super) use keeper::start;
pub(crate) use target::{Service, Target};

use super::rotation::Lifetimes;

/// Between tries. It is short, because calls fail for as long as a bundle is missing.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Settings {
    /// The name of the Secret, which is in the Service's namespace.
    pub(crate) secret: String,
    pub(crate) service: Service,
    pub(crate) targets: Vec<Target>,
    pub(crate) lifetimes: Lifetimes,
}
