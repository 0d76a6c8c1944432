//! A project's runtime: its entries in `Cargo.toml`, and its copy if it has one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::dependencies;
use super::upgrade::ensure_not_newer;
use crate::model::runtime::interface;
use crate::model::settings::Settings;
use crate::plan::{Files, Plan};
use crate::scaffold::runtime::{self, FEATURES, Feature};
use crate::{VERSION, text};

const CRATE: &str = "kb-runtime";

/// A digest of each file that kb-rs put in `kb-runtime/`, in the format of `sha256sum`.
const DIGESTS: &str = ".kb-rs/runtime.sha256";

/// What to do with a copy that the project already has, and goes on having.
#[derive(Clone, Copy, PartialEq)]
pub enum OldCopy {
    /// Leave it.
    Keep,
    /// Bring it to this kb-rs's, unless that would discard an edit.
    Refresh,
    /// Replace it, edits and all.
    Overwrite,
}

/// Refuses a project whose runtime has another interface than this kb-rs speaks.
pub fn ensure_same_interface(settings: &Settings) -> Result<()> {
    let (theirs, ours) = (
        interface(&settings.cli_version),
        interface(&VERSION.parse()?),
    );
    if theirs != ours {
        ensure_not_newer(settings)?;
    }
    ensure!(
        theirs == ours,
        "this project uses kb-runtime {theirs}, but kb-rs {VERSION} works with kb-runtime {ours}; \
         run `kb-rs update`"
    );
    Ok(())
}

/// Plans for the runtime to come from where `settings` say.
pub fn plan_source(plan: &mut Plan, settings: &Settings, old: OldCopy) -> Result<()> {
    let stays_a_copy = settings.runtime.is_copy() && plan.read(DIGESTS)?.is_some();
    if !stays_a_copy {
        let source = settings.runtime.dependency(&settings.cli_version);
        dependencies::set_source(plan, CRATE, &source)?;
    } else if old == OldCopy::Keep {
        return Ok(());
    }
    let files = if settings.runtime.is_copy() {
        runtime::files(&used_features(plan)?)
    } else {
        Files::new()
    };
    replace_copy(plan, &files, old == OldCopy::Overwrite)
}

/// Plans for the project to compile, and hold, only the optional features that its code uses.
pub fn plan_features(plan: &mut Plan, settings: &Settings) -> Result<()> {
    let used = used_features(plan)?;
    for feature in FEATURES {
        dependencies::switch_feature(plan, CRATE, feature.name, used.contains(&feature))?;
    }
    let recorded = recorded_digests(plan)?;
    let held = (FEATURES.iter()).filter(|it| recorded.keys().any(|path| it.owns(path)));
    if settings.runtime.is_copy() && !held.eq(used.iter().copied()) {
        // The whole copy is refreshed, because a feature's files fit only their own build.
        ensure_not_newer(settings)?;
        replace_copy(plan, &runtime::files(&used), false)?;
    }
    Ok(())
}

fn used_features(plan: &Plan) -> Result<Vec<&'static Feature>> {
    let mut sources = Vec::new();
    for folder in ["src", "tests", "benches", "examples"] {
        let paths = plan.files_under(folder)?;
        let code = (paths.iter()).filter(|path| path.ends_with(".rs") && !path.contains("/."));
        // What cannot be read as text cannot be compiled either.
        sources.extend(code.filter_map(|path| plan.read(path).ok()?));
    }
    Ok((FEATURES.iter().filter(|it| it.is_used_by(&sources))).collect())
}

/// By path. A line that names no file of the copy, such as a conflict marker, is left out.
fn recorded_digests(plan: &Plan) -> Result<BTreeMap<String, String>> {
    let text = plan.read(DIGESTS)?.unwrap_or_default();
    let entries = (text.lines().filter_map(|line| line.split_once("  ")))
        .filter(|(_, path)| path.starts_with("kb-runtime/") && !path.contains(".."));
    Ok((entries.map(|(digest, path)| (path.to_owned(), digest.to_owned()))).collect())
}

/// Makes `files` the copy. Unless `force` is set, an edit stays if its file does not change, and
/// is refused if it does.
fn replace_copy(plan: &mut Plan, files: &Files, force: bool) -> Result<()> {
    let recorded = recorded_digests(plan)?;
    let mut paths: BTreeSet<_> = recorded.keys().chain(files.keys()).cloned().collect();
    if force && !files.is_empty() {
        let present = plan.files_under("kb-runtime/src")?;
        paths.extend(present.into_iter().filter(|path| path.ends_with(".rs")));
    }
    let mut edited = Vec::new();
    for path in paths {
        let is_recorded = |text: &String| recorded.get(&path) == Some(&text::digest(text));
        let new = files.get(&path);
        let is_edited = |old: String| !is_recorded(&old) && Some(&old) != new;
        if !force && plan.read(&path)?.is_some_and(is_edited) {
            if !new.is_some_and(is_recorded) {
                edited.push(path);
            }
            continue;
        }
        match new {
            Some(text) => plan.write(&path, text)?,
            None => plan.remove(&path)?,
        }
    }
    ensure!(
        edited.is_empty(),
        "changing kb-runtime/ would discard your edits to {}; save them elsewhere, then run `kb-rs \
         update --force`",
        edited.join(", ")
    );
    if files.is_empty() {
        return plan.remove(DIGESTS);
    }
    let digests = (files.iter()).map(|(path, text)| format!("{}  {path}\n", text::digest(text)));
    plan.write(DIGESTS, digests.collect::<String>())
}
