//! The manifests that users hand to kb-rs, read as `kubectl apply -f` reads them.

mod documents;
mod json;
mod object;
mod rendered;
mod repository;
mod template;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use documents::read_unchecked;
pub use object::{Object, Place, labels, text};
pub use repository::{Gathered, Search};
use serde_json::Value;
use walkdir::WalkDir;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

const STDIN_NAME: &str = "standard input";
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

/// The objects in `paths`, in order, with each `List` replaced by its items. Unlike a
/// [`Gathered`], it stops at one that is broken.
pub fn read(paths: &[PathBuf], depth: Depth) -> Result<Vec<Object>> {
    let search = Search {
        depth,
        excluded: &[],
        namespace: None,
    };
    let mut gathered = Gathered::default();
    paths
        .iter()
        .try_for_each(|path| gathered.add(path, &search))?;
    match gathered.broken.into_iter().next() {
        Some((_, fault)) => Err(anyhow!(fault)),
        None => Ok(gathered.objects),
    }
}

/// The objects in `text`, which messages call `name`.
pub fn from_text(name: &str, text: &str) -> Result<Vec<Object>> {
    let objects = documents::read(text.as_bytes(), name, MAX_SIZE)?;
    (objects.iter()).try_for_each(|it| it.check().with_context(|| it.source.clone()))?;
    Ok(objects)
}

fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    (EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known))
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
        if has_manifest_extension(entry.path()) && entry.path().is_file() {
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
