//! Rebuilds the CLI when a file that it embeds is added or removed.

fn main() {
    println!("cargo::rerun-if-changed=docs");
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=runtime/src");
}
