//! The manifests that users hand to kb-rs, read as `kubectl apply -f` reads them.

mod documents;
mod json;
mod object;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use documents::read_unchecked;
pub use object::{Object, Place, labels, text};
use serde_json::Value;
use walkdir::WalkDir;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

const MAX_SIZE: usize = 256 * crate::text::MIB;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// How far into a folder to look.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Its own files.
    Folder,
    /// Its subfolders too.
    Tree,
}

/// The objects in `paths`, in order, with each `List` replaced by its items.
pub fn read(paths: &[PathBuf], depth: Depth) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut add = |more: Vec<Object>| {
        for object in &more {
            object.check().with_context(|| object.source.clone())?;
        }
        if objects.is_empty() {
            // Spares a copy of a dump's long list.
            objects = more;
        } else {
            objects.extend(more);
        }
        anyhow::Ok(())
    };
    for path in paths {
        if path == Path::new(STDIN) {
            add(documents::read(io::stdin(), "standard input", MAX_SIZE)?)?;
            continue;
        }
        let files = if path.is_dir() {
            manifests_in(path, depth)?
        } else {
            vec![path.to_owned()]
        };
        ensure!(
            !files.is_empty(),
            "{} holds no .yaml, .yml or .json file; name a file, or add -R to look in subfolders",
            path.display()
        );
        for file in files {
            add(read_unchecked(&file, MAX_SIZE)?)?;
        }
    }
    Ok(objects)
}

/// The files in `folder` that kubectl would read, by name.
pub fn manifests_in(folder: &Path, depth: Depth) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).sort_by_file_name();
    let mut files = Vec::new();
    for entry in match depth {
        Depth::Folder => walk.max_depth(1),
        Depth::Tree => walk,
    } {
        let entry = entry.with_context(|| format!("cannot list {}", folder.display()))?;
        let extension = entry.path().extension().unwrap_or_default();
        let is_manifest = EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known));
        if is_manifest && entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// As [`read_unchecked`], parsed. For small files.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<Value>> {
    Ok(read_unchecked(path, limit)?
        .iter()
        .map(Object::json)
        .collect())
}
