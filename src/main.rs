//! The `kb-rs` command.

use std::process::ExitCode;

/// The released Linux binaries use musl, whose own allocator is slow.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Parsers of Rust, CEL and YAML recurse; this holds the deepest input that their limits allow.
const STACK_SIZE: usize = 256 << 20;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(kb_rs::commands::run);
    worker
        .ok()
        .and_then(|worker| worker.join().ok())
        .unwrap_or(ExitCode::from(2))
}
