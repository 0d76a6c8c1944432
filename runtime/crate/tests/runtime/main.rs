//! The runtime's tests, in one program because each would take long to link.

mod client;
mod decoding;
mod failures;
mod fixtures;
mod manifest;
mod patch_properties;
mod patches;
mod requests;
mod server;
mod stdio;
mod support;
mod test_kit;
mod verdicts;
mod workloads;
