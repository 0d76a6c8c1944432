//! The server as a process, over loopback.

mod blocking;
mod bundles;
mod certificates;
mod cluster;
mod connections;
mod lifecycle;
mod limits;
mod load;
mod observability;
