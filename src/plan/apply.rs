//! Carrying a plan out, whole or not at all, even if the process is killed.
//!
//! New text, and a copy of the old, go to a staging folder first, so a full disk stops the work
//! before any file has changed. Then a journal is written, and each file is replaced by one rename.
//! While the journal is there the changes count as unfinished, and the next command undoes them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{FileChange, MAX_FILE_SIZE, Plan};
use crate::interrupt::{self, Deferred};
use crate::{console, text};

/// Not under `.kb-rs/`, which a new project does not have yet.
const STAGING: &str = ".kb-rs-unfinished";
const JOURNAL: &str = "journal";

/// One line of the journal. The file that was there is staged under the line's number.
#[derive(Deserialize, Serialize)]
struct Entry {
    path: String,
    existed: bool,
    /// The digest of the new text, unless the file is deleted.
    written: Option<String>,
}

/// Changes that are on disk, and are taken back if this is dropped before [`Applied::keep`].
#[must_use = "dropping this undoes the changes"]
pub struct Applied {
    root: PathBuf,
    /// The folders that had to be made for the root itself, innermost first.
    new_folders: Vec<PathBuf>,
    /// Locked, so that no other command takes these changes for abandoned ones.
    journal: Option<File>,
    paths: Vec<String>,
    _uninterrupted: Deferred,
}

impl Plan {
    /// Makes the changes. If any fails, none is made.
    pub fn apply(&self) -> Result<Applied> {
        let missing = self.root.ancestors().take_while(|folder| !folder.exists());
        let mut applied = Applied {
            root: self.root.clone(),
            new_folders: missing.map(Path::to_owned).collect(),
            journal: None,
            paths: Vec::new(),
            _uninterrupted: interrupt::defer(),
        };
        applied.add(self)?;
        Ok(applied)
    }
}

fn unchanged(path: &str) -> String {
    format!("cannot write {path}, so nothing was changed")
}

impl Applied {
    /// Also makes the changes of a later `plan`, to be kept or taken back with the rest.
    pub fn add(&mut self, plan: &Plan) -> Result<()> {
        if plan.changes.is_empty() {
            return Ok(());
        }
        if self.journal.is_none() {
            self.open_journal().with_context(|| unchanged(STAGING))?;
        }
        let numbered = || (self.paths.len()..).zip(&plan.changes);
        let mut lines = String::new();
        for (number, (path, change)) in numbered() {
            let entry = self.stage(number, path, change);
            lines += &(serde_json::to_string(&entry.with_context(|| unchanged(path))?)? + "\n");
        }
        ensure!(!interrupt::requested(), "interrupted; nothing was changed");
        let mut journal = self.journal.as_ref().expect("it was just opened");
        (journal.write_all(lines.as_bytes())).with_context(|| unchanged(STAGING))?;
        for (number, (path, change)) in numbered() {
            (self.swap(number, path, change)).with_context(|| unchanged(path))?;
        }
        self.paths.extend(plan.changes.keys().cloned());
        Ok(())
    }

    fn open_journal(&mut self) -> Result<()> {
        let staging = self.root.join(STAGING);
        fs::create_dir_all(&staging)?;
        let journal = self
            .journal
            .insert(File::create_new(staging.join(JOURNAL))?);
        journal.lock()?;
        Ok(fs::write(staging.join(".gitignore"), "*\n")?)
    }

    fn stage(&self, number: usize, path: &str, change: &FileChange) -> Result<Entry> {
        let (file, [old, new]) = (self.root.join(path), staged(&self.root, number));
        let metadata = change.before.as_ref().map(|_| fs::metadata(&file));
        let permissions = metadata.transpose()?.map(|it| it.permissions());
        ensure!(
            !permissions.as_ref().is_some_and(fs::Permissions::readonly),
            "it is read-only; make it writable"
        );
        if let Some(text) = &change.after {
            let line_end = if change.crlf { "\r\n" } else { "\n" };
            fs::write(&new, text.replace('\n', line_end))?;
            if let Some(permissions) = permissions {
                fs::set_permissions(&new, permissions)?;
                fs::copy(&file, old)?;
            }
        }
        Ok(Entry {
            path: path.to_owned(),
            existed: change.before.is_some(),
            written: (change.after.as_deref()).map(|text| text::digest(&text::normalize(text))),
        })
    }

    fn swap(&self, number: usize, path: &str, change: &FileChange) -> Result<()> {
        let (file, [old, new]) = (self.root.join(path), staged(&self.root, number));
        match (&change.before, &change.after) {
            (_, None) => fs::rename(file, old)?,
            // Through a link, it is the linked file that changes.
            (Some(_), Some(_)) => fs::rename(new, fs::canonicalize(file)?)?,
            (None, Some(_)) => {
                ensure!(
                    file.symlink_metadata().is_err(),
                    "something else has just made it"
                );
                put(&new, &file)?;
            }
        }
        Ok(())
    }

    /// Makes the changes final, and removes the folders that they emptied.
    pub fn keep(mut self) {
        self.new_folders.clear();
        if self.journal.is_some() {
            let staging = self.root.join(STAGING);
            // This is the moment from which the changes stand. What follows only tidies up.
            _ = fs::remove_file(staging.join(JOURNAL));
            (self.paths.iter()).for_each(|path| remove_empty_folders(&self.root, path));
            self.journal = None;
            _ = fs::remove_dir_all(staging);
        }
    }
}

impl Drop for Applied {
    fn drop(&mut self) {
        // If this fails, the journal stays, and the next command tries again.
        if self.journal.take().is_some() {
            _ = undo(&self.root);
        }
        for folder in &self.new_folders {
            _ = fs::remove_dir(folder);
        }
    }
}

/// Undoes the changes of a command that was killed in the project at `root`, and says so.
pub fn undo_unfinished(root: &Path) -> Result<()> {
    if !root.join(STAGING).exists() {
        return Ok(());
    }
    let undone = undo(root).with_context(|| {
        format!("cannot undo an interrupted command; the files as they were are in {STAGING}")
    })?;
    if undone > 0 {
        console::warning(
            "an earlier kb-rs command was interrupted, and has now been undone; run it again",
        );
    }
    Ok(())
}

/// Gives the number of entries in the journal. It can itself be killed, and run again.
fn undo(root: &Path) -> Result<usize> {
    let journal = root.join(STAGING).join(JOURNAL);
    let mut entries: Vec<Entry> = Vec::new();
    if let Ok(file) = File::open(&journal) {
        file.lock()?;
        if journal.exists() {
            // A line that was cut short was never acted on.
            let lines = BufReader::new(file).lines().map_while(Result::ok);
            entries.extend(lines.map_while(|line| serde_json::from_str(&line).ok()));
        }
    }
    for (number, entry) in entries.iter().enumerate().rev() {
        let (file, [old, new]) = (root.join(&entry.path), staged(root, number));
        let digest = text::read(&file, MAX_FILE_SIZE).map(|text| text::digest(&text));
        // A file that was edited since then is the user's, and stays.
        let is_as_left = digest.ok() == entry.written && !new.exists();
        match (is_as_left, &entry.written, entry.existed) {
            (true, Some(_), false) => fs::remove_file(&file)?,
            (true, Some(_), true) if old.exists() => fs::rename(old, fs::canonicalize(file)?)?,
            (true, None, _) if old.symlink_metadata().is_ok() && !file.exists() => {
                put(&old, &file)?
            }
            _ => {}
        }
        remove_empty_folders(root, &entry.path);
    }
    _ = fs::remove_file(journal);
    _ = fs::remove_dir_all(root.join(STAGING));
    Ok(entries.len())
}

/// Where the old and the new file of an entry are staged.
fn staged(root: &Path, number: usize) -> [PathBuf; 2] {
    ["old", "new"].map(|side| root.join(STAGING).join(format!("{number}.{side}")))
}

fn put(staged: &Path, file: &Path) -> Result<()> {
    fs::create_dir_all(file.parent().context("a file is in a folder")?)?;
    Ok(fs::rename(staged, file)?)
}

fn remove_empty_folders(root: &Path, path: &str) {
    let file = root.join(path);
    let folders = file
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root);
    // This fails for a folder that holds anything.
    folders.for_each(|folder| _ = fs::remove_dir(folder));
}
