//! Keeping a project's scaffold and runtime in step with its settings and with this kb-rs.

use anyhow::{Result, bail, ensure};

use super::settings_file;
use crate::model::settings::Settings;
use crate::plan::{Files, Merged, Plan};
use crate::{VERSION, scaffold, text};

/// A digest of each file that kb-rs put in `kb-runtime/`, in the format of `sha256sum`.
const RUNTIME_DIGESTS: &str = ".kb-rs/runtime.sha256";

/// The settings that the scaffold was last rendered with.
const RENDERED_SETTINGS: &str = ".kb-rs/settings";

fn digests(files: &Files) -> String {
    files
        .iter()
        .map(|(path, text)| format!("{}  {path}\n", text::digest(text)))
        .collect()
}

/// Refuses a project from a newer kb-rs.
pub fn ensure_not_newer(settings: &Settings) -> Result<()> {
    let theirs = &settings.cli_version;
    ensure!(
        *theirs <= VERSION.parse()?,
        "this project uses kb-rs {theirs}, and this is the older {VERSION}; install kb-rs \
         {theirs} or later"
    );
    Ok(())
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

/// Refuses a project whose runtime or scaffold does not match this kb-rs and `PROJECT`.
pub fn ensure_current(plan: &Plan, settings: &Settings) -> Result<()> {
    ensure_same_runtime(plan, settings)?;
    let rendered = plan
        .read(RENDERED_SETTINGS)?
        .and_then(|text| settings_file::parse(&text).ok());
    // Exemptions reach generated files only.
    let rendered = rendered.map(|rendered| Settings {
        exempt_namespaces: settings.exempt_namespaces.clone(),
        ..rendered
    });
    ensure!(
        rendered.as_ref() == Some(settings),
        "PROJECT was edited, and the manifests do not follow it yet; run `kb-rs edit` to bring \
         them in step"
    );
    Ok(())
}

/// Plans `PROJECT` and the scaffold for `settings`, keeping the user's edits.
pub fn merge_scaffold(plan: &mut Plan, settings: &Settings) -> Result<Merged> {
    settings.validate()?;
    let plain = settings_file::write(settings)?;
    match plan.read(settings_file::PATH)? {
        Some(text) => plan.write(
            settings_file::PATH,
            settings_file::rewrite(&text, settings)?,
        )?,
        None => plan.write(settings_file::PATH, &plain)?,
    }
    plan.write(RENDERED_SETTINGS, plain)?;
    plan.merge(&scaffold::project(settings)?)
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
