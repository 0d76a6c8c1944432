//! Planning a new project, in a folder that may hold other files.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::runtime::OldCopy;
use super::{generate, runtime, upgrade};
use crate::model::settings::Settings;
use crate::plan::{Files, LOCK_FILE, Plan};

const README: &str = "README.md";

/// What a repository often has before it has any code.
const SHARED: [&str; 4] = [README, ".dockerignore", ".gitattributes", ".gitignore"];

/// Plans a project at `root`, losing nothing that is there.
pub fn plan(root: &Path, settings: &Settings) -> Result<Plan> {
    let mut plan = Plan::new(root);
    let mut theirs = Files::new();
    for path in SHARED {
        theirs.extend(plan.read(path)?.map(|text| (path.to_owned(), text)));
        plan.remove(path)?;
    }
    let merged = upgrade::merge_scaffold(&mut plan, settings)?;
    // A conflict is refused below, and leaves no `Cargo.toml` that could be edited.
    if merged.conflicts.is_empty() {
        runtime::plan_source(&mut plan, settings, OldCopy::Overwrite)?;
    }
    plan.write(LOCK_FILE, "")?;

    let in_the_way: BTreeSet<_> = (plan.changes().iter())
        .filter(|(path, change)| change.before.is_some() && !theirs.contains_key(*path))
        .map(|(path, _)| path)
        .chain(&merged.conflicts)
        .cloned()
        .collect();
    ensure!(
        in_the_way.is_empty(),
        "a new project would overwrite {}; move what is in the way, or run `kb-rs init NEW_FOLDER`",
        Vec::from_iter(in_the_way).join(", ")
    );
    for (path, text) in theirs {
        if path == README {
            plan.write(README, text)?;
            plan.disown(README)?;
        } else {
            let ours = plan.read(&path)?.unwrap_or_default();
            plan.write(&path, with_patterns(&ours, &text))?;
        }
    }
    generate::plan_from_markers(&mut plan, settings)?;
    Ok(plan)
}

/// `theirs`, after the lines of `ours` that it lacks. In a list of patterns the later one holds.
fn with_patterns(ours: &str, theirs: &str) -> String {
    let is_new = |line: &&str| theirs.lines().all(|other| other != line.trim_end());
    let added = ours.split_inclusive('\n').filter(is_new);
    added.chain([theirs]).collect()
}
