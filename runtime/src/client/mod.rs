//! The Kubernetes clients that handlers are given.

mod address;
mod lazy;
mod offline;
mod selectors;

pub(crate) use lazy::lazy_client;
pub(crate) use offline::OfflineCluster;
#[cfg(feature = "testing")]
pub(crate) use offline::kind_of;
