//! What stands in for a cluster under `kb-rs try` and in tests.
//!
//! [`OfflineCluster`] gives the project a client, and turns its requests into [`Read`]s for a
//! [`Source`]. Under `try` the source is the `kb-rs` command; in tests it is the objects supplied.

mod address;
mod cluster;
mod idle;
mod selection;
mod stdio;
#[cfg(feature = "testing")]
mod supplied;

pub(crate) use cluster::OfflineCluster;
pub(crate) use idle::observe_idleness;
pub(crate) use stdio::serve;
#[cfg(feature = "testing")]
pub(crate) use supplied::Supplied;

use crate::shared::protocol::{Found, Read};

/// Where an [`OfflineCluster`] gets its objects.
pub(crate) trait Source: Send + Sync {
    fn read(&self, read: Read) -> Found;

    /// Hears of a `request`, such as `POST /api/v1/pods`, that is no read of objects.
    fn refused(&self, request: String);
}
