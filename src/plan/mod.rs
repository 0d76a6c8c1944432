//! Changes to a project, worked out in memory. [`Plan::apply`] is the only writer.

mod apply;
mod bases;
mod lock;
mod merge;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use apply::{Applied, undo_unfinished};
pub use lock::{LOCK_FILE, Lock};
pub use merge::{Merged, ensure_resolved};
use walkdir::WalkDir;

use crate::text;

/// The largest file in a project that kb-rs reads.
pub const MAX_FILE_SIZE: usize = 16 * text::MIB;

/// Text by path. Paths start at the project's root and use `/` on every system.
pub type Files = BTreeMap<String, String>;

/// What happens to one file. Text has LF line ends and no byte order mark.
#[derive(Debug)]
pub struct FileChange {
    /// What is on disk, if anything.
    pub before: Option<String>,
    /// What will be, if anything.
    pub after: Option<String>,
    /// Whether the file has CRLF line ends, which it keeps.
    crlf: bool,
}

/// A project's files as they will be: the disk, seen through the changes planned so far.
#[derive(Debug)]
pub struct Plan {
    root: PathBuf,
    changes: BTreeMap<String, FileChange>,
}

impl Plan {
    /// No changes to the folder `root`, which need not exist yet.
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            changes: BTreeMap::new(),
        }
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files that differ from the disk.
    pub fn changes(&self) -> &BTreeMap<String, FileChange> {
        &self.changes
    }

    fn read_disk(&self, path: &str) -> Result<Option<String>> {
        match File::open(self.root.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => text::read_from(
                opened.with_context(|| format!("cannot read {path}"))?,
                path,
                MAX_FILE_SIZE,
            )
            .map(Some),
        }
    }

    /// The text that `path` will have, if it will exist.
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        match self.changes.get(path) {
            Some(change) => Ok(change.after.clone()),
            None => Ok(self.read_disk(path)?.map(|raw| text::normalize(&raw))),
        }
    }

    /// Plans for `path` to hold `text`.
    pub fn write(&mut self, path: &str, text: impl Into<String>) -> Result<()> {
        self.set(path, Some(text.into()))
    }

    /// Plans for `path` not to exist.
    pub fn remove(&mut self, path: &str) -> Result<()> {
        self.set(path, None)
    }

    fn set(&mut self, path: &str, after: Option<String>) -> Result<()> {
        let change = match self.changes.remove(path) {
            Some(earlier) => FileChange { after, ..earlier },
            None => {
                let raw = self.read_disk(path)?;
                FileChange {
                    crlf: raw.as_ref().is_some_and(|raw| raw.contains("\r\n")),
                    before: raw.map(|raw| text::normalize(&raw)),
                    after,
                }
            }
        };
        if change.before != change.after {
            self.changes.insert(path.to_owned(), change);
        }
        Ok(())
    }

    /// The files that will be under `folder`, hidden ones included.
    pub fn files_under(&self, folder: &str) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for entry in WalkDir::new(self.root.join(folder)).follow_links(true) {
            let entry = match entry {
                // A missing folder, or a link to nothing, such as an editor's lock.
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|cause| cause.kind() == ErrorKind::NotFound) =>
                {
                    continue;
                }
                entry => entry.with_context(|| format!("cannot list {folder}"))?,
            };
            if entry.file_type().is_file() {
                let parts: Vec<_> = entry
                    .path()
                    .strip_prefix(&self.root)?
                    .iter()
                    .map(|part| part.to_string_lossy())
                    .collect();
                paths.insert(parts.join("/"));
            }
        }
        let prefix = format!("{folder}/");
        paths.extend(
            self.changes
                .keys()
                .filter(|path| path.starts_with(&prefix))
                .cloned(),
        );
        paths.retain(|path| {
            self.changes
                .get(path)
                .is_none_or(|change| change.after.is_some())
        });
        Ok(paths)
    }
}

impl FileChange {
    /// The change as a unified diff of `path`.
    pub fn diff(&self, path: &str) -> String {
        let side = |text: &Option<String>, letter| {
            if text.is_some() {
                format!("{letter}/{path}")
            } else {
                "/dev/null".to_owned()
            }
        };
        let mut options = diffy::DiffOptions::new();
        options
            .set_original_filename(side(&self.before, 'a'))
            .set_modified_filename(side(&self.after, 'b'));
        options
            .create_patch(
                self.before.as_deref().unwrap_or_default(),
                self.after.as_deref().unwrap_or_default(),
            )
            .to_string()
    }
}
