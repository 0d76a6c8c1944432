//! The objects that a case gives: written in it, or in the files that a path or glob names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::GlobBuilder;
use serde_json::Value;

use crate::input::{self, Depth, Object};

/// The objects at `field` of `case`. Paths start from `folder`.
pub(super) fn objects(case: &Object, field: &str, folder: &Path) -> Result<Vec<Object>> {
    let mut found = Vec::new();
    match case.get(field) {
        None | Some(Value::Null) => {}
        Some(Value::Array(items)) => {
            for index in 0..items.len() {
                found.extend(objects(case, &format!("{field}[{index}]"), folder)?);
            }
        }
        Some(Value::String(pattern)) => {
            let read = files(folder, &pattern).and_then(|it| input::read(&it, Depth::Tree));
            found = read.with_context(|| case.place(field).to_string())?;
        }
        Some(_) => found = case.objects_at(field)?,
    }
    Ok(found)
}

fn files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    ensure!(!pattern.is_empty(), "the path is empty; name a manifest");
    let literal = folder.join(pattern);
    let Some(wildcard) = (pattern.find(['*', '?', '[', '{'])).filter(|_| !literal.exists()) else {
        return Ok(vec![literal]);
    };
    let (fixed, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |it| it + 1));
    let glob = match GlobBuilder::new(rest).literal_separator(true).build() {
        Ok(glob) => glob.compile_matcher(),
        Err(error) => bail!("{pattern} is not a glob: {}; correct it", error.kind()),
    };
    let depth = if rest.contains('/') || rest.contains("**") {
        Depth::Tree
    } else {
        Depth::Folder
    };
    // With the dot, even an empty path is a folder.
    let base = Some(folder.join(fixed)).filter(|it| !it.as_os_str().is_empty());
    let base = base.unwrap_or_else(|| ".".into());
    let mut files = input::manifests_in(&base, depth)?;
    files.retain(|file| file.strip_prefix(&base).is_ok_and(|it| glob.is_match(it)));
    ensure!(
        !files.is_empty(),
        "no manifest matches {pattern}; write the path from the folder of this file"
    );
    Ok(files)
}
