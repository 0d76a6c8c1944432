//! `init --from`: a kubebuilder project in Go, which is only read, to the plan of a new project.
//!
//! The Go markers say which webhooks there are. `PROJECT` only adds what they leave open.

mod conversions;
mod counterpart;
mod handlers;
mod kinds;
mod leftovers;
mod project_file;
mod source;
mod worklist;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;
use kinds::Kinds;
use project_file::ProjectFile;
use serde_json::Value;
use source::GoFile;
pub use worklist::Worklist;

use crate::model::names::{Domain, MAX_PROJECT_NAME, ProjectName, shorten};
use crate::model::settings::Settings;
use crate::plan::{Files, MAX_FILE_SIZE, Plan};
use crate::project::generate;
use crate::{text, yaml};

/// What a kubebuilder project holds. Paths start at its root.
pub struct GoProject {
    project_file: ProjectFile,
    sources: Vec<GoFile>,
    manifests: Files,
    /// Why each file or project that was passed over was not read.
    unread: Vec<String>,
}

impl GoProject {
    /// Reads the project at `root`, without its tests, its dependencies and any project within it.
    pub fn read(root: &Path) -> Result<Self> {
        ensure!(
            root.join("PROJECT").is_file() || root.join("go.mod").is_file(),
            "{} has no PROJECT or go.mod; pass the top folder of a kubebuilder project to --from",
            root.display()
        );
        let mut project = Self {
            project_file: ProjectFile::read(root)?,
            sources: Vec::new(),
            manifests: Files::new(),
            unread: Vec::new(),
        };
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(false).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_skipped = name.starts_with(['.', '_'])
                || name.ends_with("_test.go")
                || matches!(&*name, "vendor" | "testdata" | "node_modules")
                || (entry.depth() == 1 && matches!(&*name, "test" | "tests"))
                || (entry.depth() > 1
                    && name != "PROJECT"
                    && entry.path().with_file_name("PROJECT").is_file());
            entry.depth() == 0 || !is_skipped
        });
        for entry in walk.build() {
            let entry = entry.with_context(|| format!("cannot list {}", root.display()))?;
            let extension = entry.path().extension().unwrap_or_default();
            let is_go = extension == "go";
            let is_yaml = ["yaml", "yml"]
                .iter()
                .any(|it| extension.eq_ignore_ascii_case(it));
            let path = entry
                .path()
                .strip_prefix(root)?
                .to_string_lossy()
                .replace('\\', "/");
            if let Some(folder) = path.strip_suffix("/PROJECT") {
                (project.unread).push(format!(
                    "{folder} is a project of its own; pass it to --from"
                ));
            }
            if !(is_go || is_yaml) || !entry.path().is_file() {
                continue;
            }
            match text::read(entry.path(), MAX_FILE_SIZE) {
                Ok(text) if is_go => project.sources.push(GoFile::new(&path, &text)),
                Ok(text) => drop(project.manifests.insert(path, text)),
                Err(error) => project.unread.push(format!("{error:#}")),
            }
        }
        Ok(project)
    }

    /// The domain that `PROJECT` gives.
    pub fn domain(&self) -> Option<Domain> {
        self.project_file.domain.parse().ok()
    }

    /// `name`, unless the Go project has it: the two would then replace each other in a cluster.
    pub fn name_apart(&self, name: ProjectName) -> Result<ProjectName> {
        const SUFFIX: &str = "-webhooks";
        if !self.is_called(&name) {
            return Ok(name);
        }
        (shorten(&name, MAX_PROJECT_NAME - SUFFIX.len(), '-') + SUFFIX).parse()
    }

    /// Whether `name` is the project's, or the one that its objects get in a cluster.
    fn is_called(&self, name: &str) -> bool {
        let kustomization = self.manifests.get("config/default/kustomization.yaml");
        let documents = kustomization.and_then(|it| yaml::parse_all::<Value>(it).ok());
        name == self.project_file.project_name
            || (documents.iter().flatten()).any(|it| it["namePrefix"] == format!("{name}-"))
    }

    /// Adds a stub for each webhook and conversion to `plan`, which is that of a new project.
    pub fn plan(&self, plan: &mut Plan, settings: &Settings) -> Result<Worklist> {
        let overwritten = |plan: &Plan| -> BTreeSet<String> {
            let changes = plan.changes().iter();
            let existing = changes.filter(|(_, change)| change.before.is_some());
            existing.map(|(path, _)| path.clone()).collect()
        };
        let added_to = overwritten(plan);

        let mut work = Worklist::default();
        let mut kinds = Kinds::read(self, &mut work);
        conversions::plan(self, &mut kinds, plan, &mut work)?;
        handlers::plan(self, &mut kinds, plan, settings, &mut work)?;
        kinds.plan(plan, &mut work)?;
        let blueprint = generate::read_blueprint(plan, settings)?;
        leftovers::compare_manifests(self, &blueprint, &mut work);
        leftovers::name_unmarked_handlers(self, &blueprint, &mut work);
        ensure!(
            !work.stubs.is_empty() || !work.missing.is_empty(),
            "the Go project has no `+kubebuilder:webhook` marker and no conversion; run `kb-rs \
             init` without --from, then `kb-rs create webhook`{}",
            String::from_iter(self.unread.iter().map(|it| format!("\nnot read: {it}")))
        );
        leftovers::name_the_rest(self, settings, &mut work);
        work.plan(plan)?;
        let blueprint = generate::plan_from_markers(plan, settings)?;
        leftovers::name_exemptions(&blueprint, &mut work);
        plan.write(Worklist::PATH, work.page())?;

        let in_the_way = Vec::from_iter(overwritten(plan).difference(&added_to).cloned());
        ensure!(
            in_the_way.is_empty(),
            "a new project would overwrite {}; move what is in the way, or pass a new folder",
            in_the_way.join(", ")
        );
        Ok(work)
    }
}
