//! One command at a time in a project.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result};

/// An empty file that is never replaced, since a lock belongs to the file and not to its name.
pub const LOCK_FILE: &str = ".kb-rs/lock";

/// The right to plan and apply changes, until dropped or the process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for any other command in the project at `root`, calling `on_wait` first if there is one.
    pub fn acquire(root: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let file = File::open(root.join(LOCK_FILE)).with_context(|| {
            format!(
                "cannot open {LOCK_FILE}; the .kb-rs folder belongs in version control, so \
                 restore it from there"
            )
        })?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock()
            }
            attempt => attempt.map_err(Into::into),
        }
        .with_context(|| format!("cannot lock {LOCK_FILE}"))?;
        Ok(Self { _file: file })
    }
}
