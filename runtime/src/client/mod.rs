//! The Kubernetes client that handlers are given in a cluster.

mod backoff;
mod errors;
mod lazy;

pub(crate) use backoff::Backoff;
pub(crate) use errors::describe;
pub(crate) use lazy::{ClusterOptions, lazy_client};
