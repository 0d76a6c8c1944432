//! The `kb-rs` binary end to end, and the projects that it makes behind a real API server.

#![cfg(unix)]

#[macro_use]
mod support;

mod admission;
mod audit;
mod cli;
mod custom_resources;
mod deploy;
mod inner_loop;
mod installation;
mod main_job;
mod manual;
mod markers;
