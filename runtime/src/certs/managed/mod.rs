//! Certificates that the replicas issue, share and renew by themselves, through one Secret.
//!
//! [`rotation`] decides what the Secret should hold next, and [`replica`] adds what one replica
//! remembers. Neither does I/O or reads a clock: [`keeper`] does.

mod authority;
mod backoff;
mod certificate;
pub(crate) mod contents;
mod keeper;
mod lifetimes;
pub(crate) mod replica;
pub(crate) mod rotation;
mod target;
mod watch;

pub(super) use keeper::start;
pub(crate) use lifetimes::Lifetimes;
pub(crate) use target::{Service, Target};

pub(crate) struct Settings {
    /// The name of the Secret, which is in the Service's namespace.
    pub(crate) secret: String,
    pub(crate) service: Service,
    pub(crate) targets: Vec<Target>,
    pub(crate) lifetimes: Lifetimes,
}
