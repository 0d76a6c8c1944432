//! What an import leaves for the user to do.

use anyhow::Result;

use crate::console::printable;
use crate::plan::Plan;

const MISSING: &str = "src/webhooks/not_carried_over.rs";

/// One line for each thing that is left.
#[derive(Default)]
pub struct Worklist {
    /// Each stub's file, and the Go code that it replaces.
    pub(super) stubs: Vec<(String, String)>,
    /// Webhooks and conversions that got no stub.
    pub(super) missing: Vec<String>,
    /// What stays with the Go project.
    pub(super) left_behind: Vec<String>,
    /// What came over, but not quite as it was.
    pub(super) to_check: Vec<String>,
}

impl Worklist {
    /// Where the project keeps the list.
    pub const PATH: &str = "PORTING.md";

    /// Each heading that has lines, with its lines.
    pub fn sections(&self) -> Vec<(String, Vec<String>)> {
        let stubs = (self.stubs.iter()).map(|(file, origin)| format!("{file} replaces {origin}"));
        let sections = [
            ("Left to port".to_owned(), &stubs.collect::<Vec<_>>()),
            (
                format!("Webhooks with no stub (see {MISSING})"),
                &self.missing,
            ),
            ("Not carried over".to_owned(), &self.left_behind),
            ("To check".to_owned(), &self.to_check),
        ];
        (sections.into_iter())
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(heading, lines)| (heading, lines.iter().map(|it| printable(it)).collect()))
            .collect()
    }

    /// The list as Markdown.
    pub(super) fn page(&self) -> String {
        let mut page = "# Porting from Go\n\nGo paths start at the Go project's folder. `kb-rs \
                        help kubebuilder` has the steps. Delete this file when you are done.\n"
            .to_owned();
        for (heading, lines) in self.sections() {
            page += &format!("\n## {heading}\n\n");
            page.extend(lines.iter().map(|line| format!("- [ ] {line}\n")));
        }
        page
    }

    /// Plans a marker for each webhook that has no stub, so that it stops a release as a stub does.
    pub(super) fn plan(&self, plan: &mut Plan) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let mut text = "//! Webhooks of the Go project that have no stub. Add each with `kb-rs \
                        create webhook`, or\n//! decide to do without it. Then delete this file.\n"
            .to_owned();
        for line in &self.missing {
            text += &format!("\n// +kb-rs:unported\n// In Go, {}\n", printable(line));
        }
        plan.write(MISSING, text)
    }
}
