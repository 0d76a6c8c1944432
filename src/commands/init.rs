use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::edit::SettingFlags;
use super::summary::Writing;
use super::{Conclusion, Switch};
use crate::console::{self, BOLD};
use crate::import::{GoProject, Worklist};
use crate::model::names::{Domain, ProjectName, Repo, slug};
use crate::model::settings::Settings;
use crate::plan::{Plan, undo_unfinished};
use crate::project::{Project, dependencies, new, settings_file};
use crate::say;

/// Start a project
#[derive(Args)]
#[command(
    after_help = "No file is overwritten. An existing README.md is kept, and an existing \
        .gitignore gets more lines.

Example:\n  kb-rs init --domain example.com\n  kb-rs init image-policy --domain \
                  example.com --certs cert-manager --helm\n  kb-rs init shop-webhooks --from shop-operator"
)]
pub struct Init {
    /// The project's folder. It is created if it is missing [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Import the webhooks of this kubebuilder project. That project is not changed
    #[arg(long, value_name = "GO_PROJECT")]
    from: Option<PathBuf>,
    /// The domain at the end of the project's webhook names and API groups [default: my.domain]
    #[arg(long)]
    domain: Option<Domain>,
    /// The name of the package, the binary and the Kubernetes objects [default: from the folder's
    /// name]
    #[arg(long, value_name = "NAME")]
    project_name: Option<ProjectName>,
    /// Where the source lives, such as github.com/acme/hooks
    #[arg(long)]
    repo: Option<Repo>,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    for_go: GoFlags,
}

// kubebuilder's flags for Go, accepted so that its users' scripts carry over.
#[derive(Args, Default, PartialEq)]
struct GoFlags {
    #[arg(long, hide = true)]
    owner: Option<String>,
    #[arg(long, hide = true)]
    license: Option<String>,
    #[arg(long, hide = true)]
    plugins: Option<String>,
    #[arg(long, hide = true, switch())]
    multigroup: Option<bool>,
    #[arg(long, hide = true, switch())]
    fetch_deps: Option<bool>,
    #[arg(long, hide = true, switch())]
    skip_go_version_check: Option<bool>,
}

impl Init {
    pub fn run(self) -> Result<Conclusion> {
        let given = self.folder.as_deref().unwrap_or(Path::new("."));
        let root = dunce::canonicalize(given)
            .or_else(|_| std::path::absolute(given))
            .with_context(|| format!("cannot find the folder {}", given.display()))?;
        let go = self.from.as_deref().map(GoProject::read).transpose()?;
        undo_unfinished(&root)?;
        if root.join(settings_file::PATH).is_file() {
            ensure!(
                go.is_none(),
                "{} holds a project already; pass a new folder, as in `kb-rs init NEW_FOLDER --from GO_PROJECT`",
                root.display()
            );
            let project = Project::open(&root)?;
            ensure!(
                self.apply_flags(project.settings.clone()) == project.settings,
                "this folder holds a project with other settings already; change them with `kb-rs \
                 edit`, or pass a new folder"
            );
            say!("Nothing to change: this folder holds that project already.")?;
            return Ok(Conclusion::Done);
        }

        let mut settings = Settings::new(self.name(&root)?, "my.domain".parse()?);
        if let Some(go) = &go {
            settings.project_name = go.name_apart(settings.project_name)?;
            settings.domain = go.domain().unwrap_or(settings.domain);
        }
        let settings = self.apply_flags(settings);
        let mut plan = new::plan(&root, &settings)?;
        let work = go.map(|go| go.plan(&mut plan, &settings)).transpose()?;
        self.writing.apply(&plan)?;

        settings.warnings().into_iter().for_each(console::warning);
        if self.for_go != GoFlags::default() {
            console::note(
                "kubebuilder's flags for Go, plugins and licence headers have no effect here",
            );
        }
        if let Some((manifest, folder)) = dependencies::workspace_claiming(&root) {
            console::warning(format!(
                "the `members` of {} include this project; add {folder:?} to that workspace's \
                 `exclude`",
                manifest.display()
            ));
        }
        say!(
            "{BOLD}Project {}{BOLD:#}: domain {}, namespace {}, certificates {}\n",
            settings.project_name,
            settings.domain,
            settings.namespace(),
            settings.certs
        )?;
        if self.writing.dry_run {
            self.writing.list(&[&plan])?;
        } else {
            summarize(&plan)?;
        }
        let change_folder = self.folder.as_ref().map(|folder| {
            format!(
                "cd {}",
                shlex::try_quote(&folder.to_string_lossy()).unwrap_or_default()
            )
        });
        for (heading, lines) in work.iter().flat_map(Worklist::sections) {
            say!("\n{BOLD}{heading}:{BOLD:#}")?;
            lines.iter().try_for_each(|line| say!("  - {line}"))?;
        }
        let first_steps = if work.is_some() {
            [
                ("make test", "fails until each stub is ported"),
                ("kb-rs help kubebuilder", "how to port one"),
            ]
        } else {
            [
                (
                    "kb-rs create webhook --group apps --kind Deployment",
                    "or any other kind",
                ),
                ("kb-rs help tutorial", "from here to a cluster"),
            ]
        };
        let steps: Vec<_> = change_folder
            .iter()
            .map(|step| (step.as_str(), "the project's folder"))
            .chain(first_steps)
            .collect();
        self.writing.next(&steps)
    }

    fn apply_flags(&self, mut settings: Settings) -> Settings {
        settings.project_name = self.project_name.clone().unwrap_or(settings.project_name);
        settings.domain = self.domain.clone().unwrap_or(settings.domain);
        settings.repo = self.repo.clone().or(settings.repo);
        self.settings.apply(settings)
    }

    /// As for kubebuilder, the folder names the project. If it cannot, the repository may.
    fn name(&self, root: &Path) -> Result<ProjectName> {
        if let Some(name) = &self.project_name {
            return Ok(name.clone());
        }
        let folder = root.file_name().unwrap_or_default().to_string_lossy();
        let from_repo = || slug(self.repo.as_ref()?.rsplit('/').next()?).parse().ok();
        slug(&folder)
            .parse()
            .or_else(|error| from_repo().ok_or(error))
            .with_context(|| {
                format!("the folder {folder:?} cannot name the project, so pass --project-name")
            })
    }
}

/// Says what a new project's folders are for, and which of the user's files were added to.
fn summarize(plan: &Plan) -> Result<()> {
    say!("{BOLD}Wrote:{BOLD:#}")?;
    for (place, purpose) in [
        ("src/", "the server; your handlers go in src/webhooks/"),
        ("config/", "its manifests, for kustomize"),
        ("charts/", "its Helm chart"),
        ("Makefile", "builds, tests and deploys it; see `make help`"),
        ("kb-runtime/", "the server library, which kb-rs maintains"),
        (Worklist::PATH, "the lists below, to tick off"),
    ] {
        if plan.changes().keys().any(|path| path.starts_with(place)) {
            say!("  {place:11}  {purpose}")?;
        }
    }
    for (path, change) in plan.changes() {
        if change.before.is_some() {
            say!("  {path:11}  your file, with lines added")?;
        }
    }
    Ok(())
}
