use std::fs;
use std::path::Path;

use crate::shared::marker_record::{RECORD_PATH, entry, recorded_lines};

/// Checks that no marker or setting in the project at `root` has changed since `kb-rs generate`.
///
/// # Panics
///
/// If one has, showing it.
#[track_caller]
pub fn assert_generated(root: impl AsRef<Path>) {
    let root = root.as_ref();
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default();
    let mut paths = vec!["PROJECT".to_owned()];
    add_sources(root, "src", &mut paths);
    paths.sort();
    let now: Vec<_> = paths
        .iter()
        .flat_map(|path| recorded_lines(path, &read(path)))
        .collect();
    let record = read(RECORD_PATH);
    let then: Vec<_> = record.lines().skip(1).collect();
    if let Some(index) = (0..now.len().max(then.len())).find(|index| {
        now.get(*index).map(|line| entry(line)).as_deref() != then.get(*index).copied()
    }) {
        panic!(
            "the manifests and routes are older than the markers; run `kb-rs generate`\n  the first difference is at {}",
            now.get(index).map_or("the end", String::as_str),
        );
    }
}

fn add_sources(root: &Path, folder: &str, paths: &mut Vec<String>) {
    for entry in fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        if entry.path().is_dir() {
            add_sources(root, &format!("{folder}/{name}"), paths);
        } else if name.ends_with(".rs") {
            paths.push(format!("{folder}/{name}"));
        }
    }
}
