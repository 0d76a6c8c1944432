//! Bringing what an older kb-rs stored in `.kb-rs/` to this release's format.

use anyhow::{Context, Result, ensure};

use super::stubs;
use crate::model::settings::{FORMAT_VERSION, Settings};
use crate::plan::{Files, Plan, ensure_resolved};

/// Refuses a project that `kb-rs update` has not migrated yet.
pub fn ensure_done(settings: &Settings) -> Result<()> {
    ensure!(
        settings.format_version == FORMAT_VERSION,
        "this project has format version {}, from kb-rs {}; run `kb-rs update`",
        settings.format_version,
        settings.cli_version
    );
    Ok(())
}

/// Plans the migration of a project that has `settings`. The caller rewrites `PROJECT`.
pub fn plan(plan: &mut Plan, settings: &Settings) -> Result<()> {
    if settings.format_version < 2 {
        from_version_1(plan)?;
    }
    Ok(())
}

/// Version 1 had a file for each base, for each stub's digest, and for the rendered settings.
fn from_version_1(plan: &mut Plan) -> Result<()> {
    let mut bases = take(plan, ".kb-rs/base", ".base")?;
    ensure!(
        !bases.is_empty(),
        ".kb-rs/base is missing, so kb-rs cannot find which lines you edited; restore the .kb-rs \
         folder from version control"
    );
    ensure_resolved(bases.iter().map(|(path, text)| (&**path, text.clone())))
        .context("cannot read the copies in .kb-rs/base")?;
    // `generate` now keeps this line. Merging its removal would conflict with a `mod` beside it.
    if let Some(main) = bases.get_mut("src/main.rs") {
        *main = main.replace("mod api;\n", "");
    }
    plan.remove(".kb-rs/settings")?;
    plan.set_bases(&bases)?;
    for (name, digest) in take(plan, ".kb-rs/stubs", ".sha256")? {
        stubs::record(plan, &name, Some(digest.trim()))?;
    }
    Ok(())
}

/// Plans the removal of the files in `folder` that end in `suffix`. Gives each by the rest of its path.
fn take(plan: &mut Plan, folder: &str, suffix: &str) -> Result<Files> {
    let mut files = Files::new();
    for path in plan.files_under(folder)? {
        if let Some(name) = path[folder.len() + 1..].strip_suffix(suffix) {
            files.insert(name.to_owned(), plan.read(&path)?.unwrap_or_default());
            plan.remove(&path)?;
        }
    }
    Ok(files)
}
