//! The runtime's tests, in one program because each would take long to link.

// Private to the runtime, whose sources hold no tests, so it is compiled a second time here.
#[allow(dead_code, unused_imports)]
#[path = "../../../src/certs/mod.rs"]
mod certs;
#[macro_use]
#[path = "../widgets.rs"]
mod widgets;

mod client;
mod conversion;
mod decoding;
mod failures;
mod fixtures;
mod manifest;
mod patch_properties;
mod patches;
mod requests;
mod rotation;
mod server;
mod stdio;
mod support;
mod test_kit;
mod verdicts;
mod workloads;
