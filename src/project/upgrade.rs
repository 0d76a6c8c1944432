//! Keeping a project's scaffold in step with its settings and with this kb-rs.

use anyhow::{Result, ensure};

use super::{migrate, runtime, settings_file};
use crate::model::settings::Settings;
use crate::plan::{Merged, Plan};
use crate::{VERSION, scaffold};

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

/// Refuses a project whose runtime or scaffold does not match this kb-rs and `PROJECT`.
pub fn ensure_current(plan: &Plan, settings: &Settings) -> Result<()> {
    runtime::ensure_same_interface(settings)?;
    migrate::ensure_done(settings)?;
    let rendered = (plan.bases()?.remove(settings_file::PATH))
        .and_then(|text| settings_file::parse(&text).ok());
    // Exemptions reach generated files only.
    let rendered = rendered.map(|rendered| Settings {
        exempt_namespaces: settings.exempt_namespaces.clone(),
        ..rendered
    });
    ensure!(
        rendered.as_ref() == Some(settings),
        "PROJECT was edited, and the manifests do not match it yet; run `kb-rs edit` to update them"
    );
    Ok(())
}

/// Plans `PROJECT` and the scaffold for `settings`, keeping the user's edits.
pub fn merge_scaffold(plan: &mut Plan, settings: &Settings) -> Result<Merged> {
    migrate::ensure_done(settings)?;
    settings.validate()?;
    let plain = settings_file::write(settings)?;
    match plan.read(settings_file::PATH)? {
        Some(text) => plan.write(
            settings_file::PATH,
            settings_file::rewrite(&text, settings)?,
        )?,
        None => plan.write(settings_file::PATH, &plain)?,
    }
    let mut bases = plan.bases()?;
    bases.remove(settings_file::PATH);
    let merged = plan.merge(&mut bases, &scaffold::project(settings)?)?;
    // The settings that were rendered. Git merges changes to two lines only if one lies between.
    bases.insert(settings_file::PATH.to_owned(), plain.replace('\n', "\n\n"));
    plan.set_bases(&bases)?;
    Ok(merged)
}
