//! Carrying a plan out, whole or not at all.
//!
//! All new text is written beside its place first, so a full disk stops the work before any file
//! has changed. What follows is only renames, and each can be undone.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::{Change, Plan};
use crate::interrupt::{self, Deferred};

/// Changes that are on disk, and are taken back if this is dropped before [`Applied::keep`].
#[must_use = "dropping this undoes the changes"]
pub struct Applied {
    root: PathBuf,
    new_folders: Vec<PathBuf>,
    /// Each changed path, with the file that was there.
    replaced: Vec<(PathBuf, Option<TempPath>)>,
    _uninterrupted: Deferred,
}

impl Plan {
    /// Makes the changes. If any fails, none is made.
    pub fn apply(&self) -> Result<Applied> {
        let mut applied = Applied {
            root: self.root.clone(),
            new_folders: Vec::new(),
            replaced: Vec::new(),
            _uninterrupted: interrupt::defer(),
        };
        let unchanged = |path: &str| format!("cannot write {path}, so nothing was changed");
        let mut staged = Vec::new();
        for (path, change) in &self.changes {
            staged.push((
                path,
                change,
                applied
                    .stage(&self.root.join(path), change)
                    .with_context(|| unchanged(path))?,
            ));
        }
        ensure!(!interrupt::requested(), "interrupted; nothing was changed");
        for (path, change, (target, new)) in staged {
            applied
                .swap(target, change, new)
                .with_context(|| unchanged(path))?;
        }
        Ok(applied)
    }
}

fn temporary_beside(target: &Path) -> Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // As for any new file, the umask decides; a temporary one would be private.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    Ok(builder
        .prefix(".kb-rs-")
        .tempfile_in(target.parent().context("a file is in a folder")?)?)
}

impl Applied {
    /// Gives the path to replace, and the file to replace it with.
    fn stage(&mut self, path: &Path, change: &Change) -> Result<(PathBuf, Option<TempPath>)> {
        let permissions = change
            .before
            .as_ref()
            .map(|_| fs::metadata(path))
            .transpose()?
            .map(|metadata| metadata.permissions());
        ensure!(
            !permissions.as_ref().is_some_and(fs::Permissions::readonly),
            "it is read-only; make it writable"
        );
        let Some(text) = &change.after else {
            return Ok((path.to_owned(), None));
        };
        // Through a link, it is the linked file that changes.
        let target = if permissions.is_some() {
            fs::canonicalize(path)?
        } else {
            path.to_owned()
        };
        let missing: Vec<_> = target
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.exists())
            .collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.new_folders.push(folder.to_owned());
        }
        let mut file = temporary_beside(&target)?;
        file.as_file_mut().write_all(
            if change.crlf {
                text.replace('\n', "\r\n")
            } else {
                text.clone()
            }
            .as_bytes(),
        )?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        Ok((target, Some(file.into_temp_path())))
    }

    fn swap(&mut self, target: PathBuf, change: &Change, new: Option<TempPath>) -> Result<()> {
        if change.before.is_some() {
            let old = temporary_beside(&target)?.into_temp_path();
            fs::rename(&target, &old)?;
            self.replaced.push((target.clone(), Some(old)));
        }
        if let Some(new) = new {
            new.persist_noclobber(&target)
                .map_err(|failure| failure.error)?;
            self.replaced.push((target, None));
        }
        Ok(())
    }

    /// Makes the changes final, and removes the folders that they emptied.
    pub fn keep(mut self) {
        self.new_folders.clear();
        for (path, old) in std::mem::take(&mut self.replaced) {
            drop(old);
            let mut folders = path
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.root);
            let _ = !path.exists() && folders.all(|folder| fs::remove_dir(folder).is_ok());
        }
    }
}

impl Drop for Applied {
    fn drop(&mut self) {
        // An undo that fails has nowhere to report to; the old text is at least left on disk.
        while let Some((path, old)) = self.replaced.pop() {
            match old {
                Some(old) => drop(old.persist(&path).map_err(|failure| failure.path.keep())),
                None => drop(fs::remove_file(&path)),
            }
        }
        for folder in self.new_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
