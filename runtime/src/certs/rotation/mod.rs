//! What the replicas' shared Secret should hold next. Nothing here does I/O or reads a clock.
//!
//! [`step`] decides from the Secret's [`Contents`], and a [`Replica`] adds what it remembers.

mod authority;
pub(crate) mod contents;
mod lifetimes;
mod replica;
pub(crate) mod step;

pub(crate) use contents::Contents;
pub(crate) use lifetimes::Lifetimes;
pub(crate) use replica::{Replica, Sighting};
