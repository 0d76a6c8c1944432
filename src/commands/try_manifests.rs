use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};

use super::Conclusion;
use super::findings::{Format, Printer};
use super::webhooks::WebhookFlags;
use crate::console;
use crate::input::{self, Depth, Gathered, STDIN, Search};
use crate::model::names::Label;
use crate::model::rule::Operation;
use crate::simulate::report::Detail;
use crate::simulate::{Finding, Inputs, Kinds, Shape, Trial, User, Verdict};

/// Run manifests through the webhooks, with no cluster
#[derive(Args)]
#[command(
    after_help = "Handlers see each object as a cluster would send it, with its defaults.
Kubernetes' own validation is not applied; `kb-rs dev` applies it.

Example:
  kb-rs try -f deployment.yaml
  kb-rs try -f new.yaml --old stored.yaml --as alice --with namespaces.yaml
  kb-rs try --server ./hooks -R -f . -o github
  kubectl get ns,deploy -A -o yaml | kb-rs try -q -f -

Exit status: 0 all are allowed; 1 some are denied or invalid; 2 some are undetermined, or an error."
)]
pub struct Try {
    /// A YAML or JSON file of objects or AdmissionReviews, a folder of such files, or - for stdin
    #[arg(short, long, value_name = "PATH", required_unless_present = "kustomize", num_args = 1..)]
    filename: Vec<PathBuf>,
    /// Render the kustomization in this folder, and try the result
    #[arg(short, long, value_name = "DIR")]
    kustomize: Vec<PathBuf>,
    /// Skip the files in folders that match this .gitignore pattern. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Look in subfolders too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Other objects in the cluster: Namespaces, CRDs, and all objects of each kind that handlers read
    #[arg(long, value_name = "PATH", num_args = 1..)]
    with: Vec<PathBuf>,
    #[command(flatten)]
    webhooks: WebhookFlags,
    /// Treat the input as the whole cluster. An object that is not in the input does not exist
    #[arg(long)]
    whole_cluster: bool,
    /// Existing objects. A -f object with the same name is tried as an UPDATE
    #[arg(long, value_name = "PATH", num_args = 1..)]
    old: Vec<PathBuf>,
    /// What to do with each object [default: update if it is in --old or earlier in -f, else create]
    #[arg(long, value_enum, ignore_case = true)]
    operation: Option<Verb>,
    /// The namespace for objects that have none [default: default]
    #[arg(short, long)]
    namespace: Option<Label>,
    /// The user who sends the request
    #[arg(long = "as", value_name = "USER", default_value = "kb-rs-try")]
    user: String,
    /// A group that the user is in; may be repeated
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    warnings_as_errors: bool,
    /// Also list the webhooks that do not match, and say why
    #[arg(short, long)]
    verbose: bool,
    /// Show only denials, failures, warnings and the summary
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Verb {
    Create,
    Update,
    Delete,
}

impl Try {
    pub fn run(self) -> Result<Conclusion> {
        self.check_flags()?;
        // Before the lock is taken, since standard input may be slow to come.
        let depth = if self.recursive {
            Depth::Tree
        } else {
            Depth::Folder
        };
        let gathered = self.gather(depth)?;
        let inputs = Inputs {
            tried: gathered.objects,
            old: input::read(&self.old, depth)?,
            others: input::read(&self.with, depth)?,
            is_whole_cluster: self.whole_cluster,
        };
        inputs.check_names()?;

        let built = self.webhooks.build()?;
        let webhooks = built.under(&self.webhooks.policy(&built)?)?;
        let kinds = Kinds::new(
            &webhooks.blueprint,
            built.crds.iter().chain(&inputs.others),
            &inputs.tried,
        )?;
        let (shape, count) = (self.shape(), inputs.tried.len());
        let mut trial = Trial::start(&webhooks, &kinds, &shape, inputs)?;
        let mut printer = Printer::new(self.output, self.detail(), self.warnings_as_errors, count);
        for (place, fault) in gathered.broken {
            printer.add(&Finding::unreadable(place, fault))?;
        }
        while let Some(finding) = trial.try_next()? {
            printer.add(&finding)?;
        }
        // What the server printed last comes before the summary.
        drop(trial);
        let tally = printer.finish(gathered.skipped)?;
        let is_refused = tally.count(Verdict::Denied) + tally.count(Verdict::Invalid) > 0;
        Ok(if tally.count(Verdict::Undetermined) > 0 {
            Conclusion::Status(2)
        } else if is_refused || (self.warnings_as_errors && tally.warned() > 0) {
            Conclusion::No
        } else {
            Conclusion::Done
        })
    }

    fn gather(&self, depth: Depth) -> Result<Gathered> {
        let search = Search {
            depth,
            excluded: &self.exclude,
            namespace: self.namespace.as_deref(),
        };
        let mut gathered = Gathered::default();
        (self.filename.iter()).try_for_each(|path| gathered.add(path, &search))?;
        (self.kustomize.iter()).try_for_each(|folder| gathered.add_kustomization(folder))?;
        for file in &gathered.unlisted {
            console::warning(format_args!(
                "{} was not tried, because the kustomization beside it does not use it; if you \
                 apply it by itself, name it with -f",
                file.display()
            ));
        }
        // With nothing to try, only a CI system has a use for a report.
        match gathered
            .broken
            .first()
            .filter(|_| gathered.objects.is_empty())
        {
            Some((_, fault)) if matches!(self.output, Format::Text | Format::Yaml) => {
                bail!("{fault}")
            }
            None if gathered.objects.is_empty() => {
                bail!("there are no objects in the input; give -f a manifest")
            }
            _ => Ok(gathered),
        }
    }

    fn check_flags(&self) -> Result<()> {
        let paths = self.filename.iter().chain(&self.old).chain(&self.with);
        ensure!(
            paths.filter(|path| *path == Path::new(STDIN)).count() <= 1,
            "standard input can be read only once; give `-` to one flag, and files to the others"
        );
        ensure!(
            self.old.is_empty() || self.operation.is_none_or(|verb| verb == Verb::Update),
            "only an update has both an old and a new object; leave out --old or --operation"
        );
        Ok(())
    }

    fn shape(&self) -> Shape {
        Shape {
            operation: self.operation.map(|verb| match verb {
                Verb::Create => Operation::Create,
                Verb::Update => Operation::Update,
                Verb::Delete => Operation::Delete,
            }),
            namespace: self.namespace.as_ref().map(Label::to_string),
            user: User::new(self.user.clone(), self.groups.clone()),
        }
    }

    fn detail(&self) -> Detail {
        if self.verbose {
            Detail::Everything
        } else if self.quiet || self.output == Format::Yaml {
            Detail::Problems
        } else {
            Detail::Calls
        }
    }
}
