//! A project's copy of the runtime.

use anyhow::{Result, bail, ensure};

use super::upgrade::ensure_not_newer;
use crate::model::settings::Settings;
use crate::plan::{Files, Plan};
use crate::{VERSION, scaffold, text};

/// A digest of each file that kb-rs put in `kb-runtime/`, in the format of `sha256sum`.
const RUNTIME_DIGESTS: &str = ".kb-rs/runtime.sha256";

fn digests(files: &Files) -> String {
    files
        .iter()
        .map(|(path, text)| format!("{}  {path}\n", text::digest(text)))
        .collect()
}

/// Refuses a project whose runtime is not the one that this kb-rs writes routes for.
pub fn ensure_same_runtime(plan: &Plan, settings: &Settings) -> Result<()> {
    ensure_not_newer(settings)?;
    let theirs = &settings.cli_version;
    ensure!(
        theirs.to_string() == VERSION
            && plan.read(RUNTIME_DIGESTS)? == Some(digests(&scaffold::runtime())),
        "this project's kb-runtime came from another build of kb-rs ({theirs}) than this one \
         ({VERSION}), so new routes might not fit it; run `kb-rs update`"
    );
    Ok(())
}

/// Plans this kb-rs's runtime. Edits to the old one are given up only with `force`.
pub fn replace_runtime(plan: &mut Plan, force: bool) -> Result<()> {
    let runtime = scaffold::runtime();
    let recorded = plan.read(RUNTIME_DIGESTS)?.unwrap_or_default();
    let current = digests(&runtime);
    if recorded == current && !force {
        for (path, text) in &runtime {
            if plan.read(path)?.is_none() {
                plan.write(path, text)?;
            }
        }
        return Ok(());
    }
    let mut paths = plan.files_under("kb-runtime/src")?;
    paths.retain(|path| path.ends_with(".rs"));
    paths.extend(runtime.keys().cloned());
    let mut edited = Vec::new();
    for path in paths {
        let on_disk = plan.read(&path)?;
        let is_as_written = |text: &String| {
            recorded.contains(&format!("{}  {path}\n", text::digest(text)))
                || runtime.get(&path) == Some(text)
        };
        if !on_disk.as_ref().is_none_or(is_as_written) {
            edited.push(path.clone());
        }
        match runtime.get(&path) {
            Some(text) => plan.write(&path, text)?,
            None => plan.remove(&path)?,
        }
    }
    if !edited.is_empty() && !force {
        bail!(
            "replacing kb-runtime would discard your edits to {}; save them elsewhere, then pass \
             --force",
            edited.join(", ")
        );
    }
    plan.write(RUNTIME_DIGESTS, current)
}
