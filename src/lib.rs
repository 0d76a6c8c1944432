//! The parts of the `kb-rs` command. `docs/code-map.md` says what each knows and does not know.
//!
//! This library serves the binary, its tests and its tools; it is not a stable API.

pub mod cases;
pub mod cluster;
pub mod commands;
pub mod console;
pub mod deploy;
pub mod dev;
pub mod import;
pub mod input;
pub mod interrupt;
pub mod markers;
pub mod model;
pub mod plan;
pub mod project;
pub mod render;
pub mod scaffold;
#[cfg_attr(not(packaged), path = "../runtime/src/shared/mod.rs")]
#[cfg_attr(packaged, path = "../packaged-runtime/src/shared/mod.rs")]
pub mod shared;
pub mod simulate;
mod stop;
#[cfg(test)]
mod testing;
pub mod text;
pub mod yaml;

/// This release of kb-rs.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
