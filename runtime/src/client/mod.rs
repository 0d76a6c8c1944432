//! The Kubernetes clients that handlers are given.

mod address;
mod errors;
mod lazy;
mod missing;
mod offline;
mod selectors;
mod store;

pub(crate) use errors::describe;
pub(crate) use lazy::lazy_client;
pub(crate) use missing::Missing;
pub(crate) use offline::OfflineCluster;
#[cfg(feature = "testing")]
pub(crate) use store::Stored;
