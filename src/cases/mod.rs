//! `kb-rs test`: cases written in YAML, run by `try`'s engine.
//!
//! A [`Case`] is one YAML document. Each of its objects is tried alone, against a new cluster and a
//! new server, and the outcome is compared with what the case expects.

mod expect;
mod file;
mod record;
mod run;
mod sources;

pub use expect::{Expectation, Mismatch};
pub use file::{Case, read};
pub use record::{expectation_of, rewritten};
pub use run::{Runner, Tried};

/// Where a project keeps its cases.
pub const FOLDER: &str = "tests/cases";
/// The JSON Schema of a case.
pub const SCHEMA: &str = include_str!("schema.json");
/// Where `generate` keeps the schema for editors, while a project has cases.
pub const SCHEMA_PATH: &str = ".kb-rs/case.schema.json";
