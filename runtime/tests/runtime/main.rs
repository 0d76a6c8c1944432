//! The runtime's tests, in one program because each would take long to link.

// Rotation is private to the runtime, whose sources go to users and so hold no tests.
#[expect(dead_code, reason = "its callers are not compiled here")]
#[path = "../../src/certs"]
mod certs {
    mod certificate;
    pub mod pair;
    pub mod rotation;
}
#[macro_use]
#[path = "../widgets.rs"]
mod widgets;

mod client;
mod conversion;
mod decoding;
mod failures;
mod fixtures;
mod image_updates;
mod imports;
mod inherited;
mod patch_identity;
mod patch_properties;
mod patches;
mod policy;
mod requests;
mod rotation;
mod rule_parts;
mod server;
mod stdio;
mod support;
mod test_kit;
mod verdicts;
mod workloads;
