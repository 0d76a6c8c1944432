//! The `kb-rs` command.

fn main() {}
