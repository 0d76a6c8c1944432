//! How every command that changes a project ends: what it wrote, and what to do next.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;

use super::Conclusion;
use crate::console::{self, BOLD, DIM, GREEN, RED, YELLOW};
use crate::plan::{Merged, Plan};
use crate::say;

#[derive(Args)]
pub struct Writing {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Writing {
    /// Carries `plan` out, unless this is a dry run.
    pub fn apply(&self, plan: &Plan) -> Result<()> {
        if !self.dry_run {
            plan.apply()?.keep();
        }
        Ok(())
    }

    /// Lists the files that `plans` change, one after the other.
    pub fn list(&self, plans: &[&Plan]) -> Result<()> {
        let mut lines = BTreeMap::new();
        for (path, change) in plans.iter().flat_map(|plan| plan.changes()) {
            // What kb-rs keeps for itself is one line a folder.
            let folder = ["kb-runtime/", ".kb-rs/"]
                .into_iter()
                .find(|folder| path.starts_with(folder));
            let is_new_project = plans[0]
                .changes()
                .get("PROJECT")
                .is_some_and(|project| project.before.is_none());
            let action = match (&change.before, &change.after) {
                _ if folder.is_some() && !is_new_project => (YELLOW, "update"),
                (None, _) => (GREEN, "create"),
                (_, None) => (RED, "delete"),
                _ => (YELLOW, "update"),
            };
            lines.entry(folder.unwrap_or(path)).or_insert(action);
        }
        if lines.is_empty() {
            return Ok(say!("Nothing to change.")?);
        }
        say!(
            "{BOLD}{}{BOLD:#}",
            if self.dry_run {
                "Would write (dry run):"
            } else {
                "Wrote:"
            }
        )?;
        for (path, (style, action)) in lines {
            say!("  {style}{action}{style:#}  {}", console::printable(path))?;
        }
        Ok(())
    }

    /// Suggests each step, with its reason, unless this is a dry run.
    pub fn next(&self, steps: &[(&str, &str)]) -> Result<Conclusion> {
        if !self.dry_run {
            say!("\n{BOLD}Next:{BOLD:#}")?;
            let width = steps
                .iter()
                .map(|(step, _)| step.len())
                .max()
                .unwrap_or_default();
            for (step, reason) in steps {
                say!("  {step:width$}  {DIM}# {reason}{DIM:#}")?;
            }
        }
        Ok(Conclusion::Done)
    }

    /// Ends a command that merged new templates into the user's files.
    pub fn finish_merge(&self, plan: &Plan, merged: &Merged) -> Result<Conclusion> {
        self.apply(plan)?;
        if self.dry_run {
            show_diff(plan)?;
        }
        self.list(&[plan])?;
        if warn_of_leftovers(merged) == Conclusion::No {
            return Ok(Conclusion::No);
        }
        if plan.changes().is_empty() {
            Ok(Conclusion::Done)
        } else {
            self.next(&[
                ("git diff", "review the changes"),
                ("make test deploy", "check them, and roll them out"),
            ])
        }
    }
}

/// Names what a merge left for the user. The answer is no if it left conflicts.
pub fn warn_of_leftovers(merged: &Merged) -> Conclusion {
    for path in &merged.orphans {
        console::warning(format!(
            "{path} is no longer part of the scaffold, and was kept because you edited it; delete \
             it if you do not need it"
        ));
    }
    for path in &merged.conflicts {
        console::warning(format!(
            "your edits to {path} conflict with kb-rs's; choose between `ours` (yours) and \
             `theirs` at each `<<<<<<<`"
        ));
    }
    if merged.conflicts.is_empty() {
        Conclusion::Done
    } else {
        Conclusion::No
    }
}

/// Shows the plan as a diff, leaving out what kb-rs keeps for itself.
pub fn show_diff(plan: &Plan) -> Result<()> {
    for (path, change) in plan
        .changes()
        .iter()
        .filter(|(path, _)| !path.starts_with(".kb-rs/") && !path.starts_with("kb-runtime/"))
    {
        for (index, line) in change.diff(path).lines().enumerate() {
            let style = match line.as_bytes().first() {
                _ if index < 2 => BOLD,
                Some(b'+') => GREEN,
                Some(b'-') => RED,
                Some(b'@') => DIM,
                _ => anstyle::Style::new(),
            };
            say!("{style}{line}{style:#}")?;
        }
    }
    Ok(())
}
