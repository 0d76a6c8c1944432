//! The Kubernetes client that handlers are given in a cluster.

mod errors;
mod lazy;

pub(crate) use errors::describe;
pub(crate) use lazy::{ClusterOptions, lazy_client};
