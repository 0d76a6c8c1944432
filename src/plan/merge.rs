//! Three-way merges of the files that kb-rs scaffolds and the user then owns.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use diffy::{ConflictStyle, MergeOptions};

use super::{Files, Plan};

/// Where each file is kept as kb-rs last rendered it.
const BASE_FOLDER: &str = ".kb-rs/base";

/// Keeps tools from taking a base for the real thing, such as a `.gitignore` or a `Cargo.toml`.
const BASE_SUFFIX: &str = ".base";

/// The base of a file that was there before the project. No template renders to this.
const DISOWNED: &str = "";

/// What a merge leaves for the user to look at.
#[derive(Debug, Default)]
pub struct Merged {
    /// Files that now hold conflict markers.
    pub conflicts: Vec<String>,
    /// Files that the scaffold no longer has, kept because the user edited them.
    pub orphans: Vec<String>,
}

fn base_path(path: &str) -> String {
    format!("{BASE_FOLDER}/{path}{BASE_SUFFIX}")
}

fn has_conflict(text: &str) -> bool {
    (text.lines()).any(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "))
}

impl Plan {
    /// `path` as kb-rs last rendered it.
    pub fn base(&self, path: &str) -> Result<Option<String>> {
        self.read(&base_path(path))
    }

    /// Records that `path` never came from kb-rs, so that no merge touches it.
    pub fn disown(&mut self, path: &str) -> Result<()> {
        self.write(&base_path(path), DISOWNED)
    }

    /// Merging into conflict markers would nest them, and a second run would seem to have succeeded.
    fn refuse_conflicts(&self, paths: &BTreeSet<&str>) -> Result<()> {
        let mut unresolved = Vec::new();
        for path in paths {
            if self.base(path)?.as_deref() != Some(DISOWNED) {
                unresolved.extend([path.to_string(), base_path(path)]);
            }
        }
        // A file that cannot be read is reported if the merge needs it.
        unresolved.retain(|path| {
            self.read(path)
                .ok()
                .flatten()
                .is_some_and(|it| has_conflict(&it))
        });
        ensure!(
            unresolved.is_empty(),
            "there are unresolved conflicts in {}; keep one side at each `<<<<<<<`, delete the \
             markers, and run this again",
            unresolved.join(", ")
        );
        Ok(())
    }

    /// Carries the difference between the recorded bases and `rendered` into the user's files.
    pub fn merge(&mut self, rendered: &Files) -> Result<Merged> {
        let recorded = self.files_under(BASE_FOLDER)?;
        let recorded = recorded
            .iter()
            .filter_map(|path| path[BASE_FOLDER.len() + 1..].strip_suffix(BASE_SUFFIX));
        let paths: BTreeSet<_> = recorded
            .chain(rendered.keys().map(String::as_str))
            .collect();
        self.refuse_conflicts(&paths)?;
        let mut merged = Merged::default();
        for path in paths {
            let (base, new) = (self.base(path)?, rendered.get(path));
            if base.as_ref() == new || base.as_deref() == Some(DISOWNED) {
                continue;
            }
            match (self.read(path)?, new) {
                (None, Some(new)) if base.is_none() => self.write(path, new)?,
                // What the user deleted stays deleted.
                (None, _) => {}
                (users, None) if users == base => self.remove(path)?,
                (Some(_), None) => {
                    // Its base stays too, for the day that a setting brings the file back.
                    merged.orphans.push(path.to_owned());
                    continue;
                }
                (Some(users), Some(new)) => {
                    let result = MergeOptions::new()
                        .set_conflict_style(ConflictStyle::Merge)
                        .merge(&base.unwrap_or_default(), &users, new);
                    if result.is_err() {
                        merged.conflicts.push(path.to_owned());
                    }
                    self.write(path, result.unwrap_or_else(|with_markers| with_markers))?;
                }
            }
            self.set(&base_path(path), new.cloned())?;
        }
        Ok(merged)
    }
}
