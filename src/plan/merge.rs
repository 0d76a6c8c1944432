//! Three-way merges of the files that kb-rs scaffolds and the user then owns.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use diffy::{ConflictStyle, MergeOptions};

use super::{Files, Plan};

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

/// Refuses files that hold conflict markers. Merging into those would nest them, and a second run
/// would seem to have succeeded.
pub fn ensure_resolved<'a>(files: impl IntoIterator<Item = (&'a str, String)>) -> Result<()> {
    let is_marker = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    let unresolved: Vec<_> = (files.into_iter())
        .filter(|(_, text)| text.lines().any(is_marker))
        .map(|(path, _)| path)
        .collect();
    ensure!(
        unresolved.is_empty(),
        "there are unresolved conflicts in {}; keep one side at each `<<<<<<<`, delete the \
         markers, and run this again",
        unresolved.join(", ")
    );
    Ok(())
}

impl Plan {
    /// Records that `path` never came from kb-rs, so that no merge touches it.
    pub fn disown(&mut self, path: &str) -> Result<()> {
        let mut bases = self.bases()?;
        bases.insert(path.to_owned(), DISOWNED.to_owned());
        self.set_bases(&bases)
    }

    /// Carries the difference between `bases` and `rendered` into the user's files, and into `bases`.
    pub fn merge(&mut self, bases: &mut Files, rendered: &Files) -> Result<Merged> {
        let paths: BTreeSet<_> = (bases.keys().chain(rendered.keys()))
            .filter(|path| bases.get(*path).is_none_or(|base| base != DISOWNED))
            .cloned()
            .collect();
        // A file that cannot be read is reported if the merge needs it.
        ensure_resolved((paths.iter()).filter_map(|path| Some((&**path, self.read(path).ok()??))))?;
        let mut merged = Merged::default();
        for path in &paths {
            let (base, new) = (bases.get(path).cloned(), rendered.get(path));
            if base.as_ref() == new {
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
            match new {
                Some(new) => bases.insert(path.clone(), new.clone()),
                None => bases.remove(path),
            };
        }
        Ok(merged)
    }
}
