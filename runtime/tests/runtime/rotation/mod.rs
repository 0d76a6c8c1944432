//! Self-managed certificates.

mod flags;
mod scenarios;
mod world;
