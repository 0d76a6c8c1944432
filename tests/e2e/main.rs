//! The `kb-rs` binary end to end, and the projects that it makes behind a real API server.

#![cfg(unix)]

#[macro_use]
mod support;

mod main_job;
