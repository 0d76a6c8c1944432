//! The runtime's modules import each other one way only.

use std::fs;
use std::path::Path;

use regex::Regex;

/// Every top-level module. Each may import only those before it.
const LAYERS: &[&str] = &[
    "shared",
    "memory",
    "panics",
    "readiness",
    "connect",
    "json",
    "patch",
    "client",
    "certs",
    "policy",
    "handler",
    "cache",
    "admission",
    "conversion",
    "routes",
    "offline",
    "server",
    "process",
    "testing",
];

/// The first name of each path in `code` that starts at the crate's root, which is `depth`
/// modules up.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let comments = Regex::new(r"(?m)^\s*//.*").unwrap();
    let paths = format!(r"(?:\bcrate::|(?:super::){{{depth}}})(\w+|\{{[^;]*)");
    let first_names = Regex::new(r"(?:^|[{,])\s*(\w+)(?:::\{[^}]*\})?").unwrap();
    let code = comments.replace_all(code, "");
    let mut names = Vec::new();
    for path in Regex::new(&paths).unwrap().captures_iter(&code) {
        names.extend(
            first_names
                .captures_iter(&path[1])
                .map(|name| name[1].to_owned()),
        );
    }
    names
}

/// The imports of a file, or of all the files in a folder.
fn imports_under(path: &Path, depth: usize) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries
            .flat_map(|entry| imports_under(&entry.unwrap().path(), depth + 1))
            .collect();
    }
    let code = fs::read_to_string(path).unwrap();
    // Below this, `super` is the file itself.
    let code = code.split("#[cfg(test)]").next().unwrap();
    imports(code, depth - usize::from(path.ends_with("mod.rs")))
}

#[test]
fn imports_are_found_however_they_are_written() {
    let code = "use crate::{a, b::{X, Y}, c::Z};\n/// [`crate::no`]\nuse super::no;\nsuper::super::d::f();";
    assert_eq!(imports(code, 2), ["a", "b", "c", "d"]);
}

#[test]
fn imports_run_one_way() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        // These two only export what the others define.
        if ["lib", "prelude"].contains(&module) {
            continue;
        }
        let layer = LAYERS.iter().position(|name| *name == module);
        let layer = layer.unwrap_or_else(|| panic!("add `{module}` to LAYERS"));
        for import in imports_under(&path, 1) {
            assert!(
                LAYERS[..=layer].contains(&import.as_str()),
                "`{module}` imports `crate::{import}`, which is not a module before it in LAYERS"
            );
        }
    }
}
