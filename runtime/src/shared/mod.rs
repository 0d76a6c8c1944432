//! What the runtime and the `kb-rs` command must agree on. The command cannot depend on this
//! crate, so it compiles this same folder, which uses nothing else of the runtime.

pub mod image;
pub mod marker_record;
pub mod plural;
pub mod policy;
pub mod protocol;
pub mod quantity;
pub mod resources;
pub mod selector;
pub mod untyped;
pub mod yaml_document;
