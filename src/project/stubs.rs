//! Remembering scaffolded code, so that `delete webhook` can tell whether it was edited.
//!
//! The record is a set of lines, so a merge of two branches keeps the lines of both.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::plan::Plan;
use crate::text::digest;

const PATH: &str = ".kb-rs/stubs.sha256";
const HEADER: &str = "# Digests of scaffolded code, to tell whether it was edited. Do not edit.\n";

/// Starts the line of a file. No two stubs have one file name.
fn key(path: &str) -> String {
    format!(
        "{} ",
        &digest(path.rsplit('/').next().unwrap_or(path))[..16]
    )
}

/// Leaves out a merge's conflict markers.
fn read(plan: &Plan) -> Result<BTreeSet<String>> {
    let record = plan.read(PATH)?.unwrap_or_default();
    let entries = (record.lines()).filter(|it| it.starts_with(|c: char| c.is_ascii_hexdigit()));
    Ok(entries.map(str::to_owned).collect())
}

fn write(plan: &mut Plan, entries: &BTreeSet<String>) -> Result<()> {
    let lines = entries.iter().flat_map(|entry| [entry, "\n"]);
    plan.write(PATH, String::from_iter([HEADER].into_iter().chain(lines)))
}

/// Plans for the record to hold `digest` for `path`, or nothing.
pub(super) fn record(plan: &mut Plan, path: &str, digest: Option<&str>) -> Result<()> {
    let (key, mut entries) = (key(path), read(plan)?);
    entries.retain(|entry| !entry.starts_with(&key));
    entries.extend(digest.map(|digest| key + digest));
    write(plan, &entries)
}

/// Plans the record in order, and without what a merge has left in it.
pub(super) fn tidy(plan: &mut Plan) -> Result<()> {
    write(plan, &read(plan)?)
}

/// Plans a scaffolded file and its record.
pub fn add(plan: &mut Plan, path: &str, text: &str) -> Result<()> {
    record(plan, path, Some(&digest(text)))?;
    plan.write(path, text)
}

/// Whether `path` holds nothing but what was scaffolded.
pub fn is_untouched(plan: &Plan, path: &str) -> Result<bool> {
    let entries = read(plan)?;
    Ok((plan.read(path)?).is_none_or(|text| entries.contains(&(key(path) + &digest(&text)))))
}

/// Plans the removal of a scaffolded file and its record.
pub fn remove(plan: &mut Plan, path: &str) -> Result<()> {
    record(plan, path, None)?;
    plan.remove(path)
}
