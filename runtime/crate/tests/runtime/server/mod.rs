//! The server as a process, over loopback.

mod certificates;
mod connections;
mod lifecycle;
mod limits;
mod load;
mod observability;
