//! Says where the runtime is, and rebuilds the CLI when a file that it embeds is added or removed.

use std::path::Path;

fn main() {
    // `cargo package` leaves out another crate's folder, but follows links into it. A checkout
    // does not use the links, because git on Windows does not make them.
    println!("cargo::rustc-check-cfg=cfg(packaged)");
    let (source, manifest) = if Path::new("runtime/Cargo.toml").exists() {
        ("runtime/src", "runtime/Cargo.toml")
    } else {
        println!("cargo::rustc-cfg=packaged");
        ("packaged-runtime/src", "packaged-runtime/manifest.toml")
    };
    println!("cargo::rustc-env=RUNTIME_SOURCE={source}");
    println!("cargo::rustc-env=RUNTIME_MANIFEST={manifest}");
    println!("cargo::rerun-if-changed={source}");
    println!("cargo::rerun-if-changed=docs");
    println!("cargo::rerun-if-changed=templates");
}
