//! Remembering scaffolded code, so that `delete webhook` can tell whether it was edited.
//!
//! Each file has a record of its own, so two branches that add one each do not conflict.

use anyhow::Result;

use crate::plan::Plan;
use crate::text::digest;

fn record_path(path: &str) -> String {
    format!(
        ".kb-rs/stubs/{}.sha256",
        path.rsplit('/').next().unwrap_or(path)
    )
}

/// Plans a scaffolded file and its record.
pub fn add(plan: &mut Plan, path: &str, text: &str) -> Result<()> {
    plan.write(&record_path(path), digest(text) + "\n")?;
    plan.write(path, text)
}

/// Whether `path` still holds just what was scaffolded.
pub fn is_untouched(plan: &Plan, path: &str) -> Result<bool> {
    Ok(plan.read(&record_path(path))? == plan.read(path)?.map(|text| digest(&text) + "\n"))
}

/// Plans the removal of a scaffolded file and its record.
pub fn remove(plan: &mut Plan, path: &str) -> Result<()> {
    plan.remove(&record_path(path))?;
    plan.remove(path)
}
