//! The Kubernetes clients that handlers are given.

mod address;
mod errors;
mod lazy;
mod offline;
mod protocol;
mod selectors;
mod store;

pub(crate) use errors::describe;
pub(crate) use lazy::lazy_client;
pub(crate) use offline::OfflineCluster;
pub(crate) use protocol::Missing;
#[cfg(feature = "testing")]
pub(crate) use protocol::Stored;
