use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::Conclusion;
use crate::console::Progress;
use crate::input::{self, Depth, STDIN};
use crate::model::names::Label;
use crate::model::rule::Operation;
use crate::project::policy::PolicyFile;
use crate::project::{Project, cargo, crds, generate};
use crate::simulate::report::{self, Detail, Tally};
use crate::simulate::{Inputs, Kinds, Shape, Trial, User, Verdict, Webhooks};
use crate::yaml;

/// Run manifests through the webhooks, with no cluster
#[derive(Args)]
#[command(
    after_help = "Handlers see each object as a cluster would send it, with its defaults.
Kubernetes' own validation is not applied; `kb-rs dev` applies it.

Example:
  kb-rs try -f deployment.yaml
  kb-rs try -f new.yaml --old stored.yaml --as alice --with namespaces.yaml
  kubectl get ns,deploy -A -o yaml | kb-rs try -q -f -

Exit status: 0 all are allowed; 1 some are denied or invalid; 2 some are undetermined, or an error."
)]
pub struct Try {
    /// A YAML or JSON file of objects or AdmissionReviews, a folder of such files, or - for stdin
    #[arg(short, long, value_name = "PATH", required = true, num_args = 1..)]
    filename: Vec<PathBuf>,
    /// Look in subfolders too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Other objects in the cluster: Namespaces, CRDs, and all objects of each kind that handlers read
    #[arg(long, value_name = "PATH", num_args = 1..)]
    with: Vec<PathBuf>,
    /// The policy file [default: config/default/policy.yaml]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The input is the whole cluster: an object that is not in it does not exist
    #[arg(long)]
    whole_cluster: bool,
    /// Existing objects. A -f object with the same name is tried as an UPDATE
    #[arg(long, value_name = "PATH", num_args = 1..)]
    old: Vec<PathBuf>,
    /// What to do with each object [default: update if it is in --old or earlier in -f, else create]
    #[arg(long, value_enum, ignore_case = true)]
    operation: Option<Verb>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    namespace: Option<Label>,
    /// The user who asks
    #[arg(long = "as", value_name = "USER", default_value = "kb-rs-try")]
    user: String,
    /// A group that the user is in; may be repeated
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,
    /// The form of the output
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    /// Also say why each other webhook does not match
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A report
    Text,
    /// The admitted objects, with problems on stderr
    Yaml,
    /// The report and the objects, for scripts
    Json,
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
        let objects = input::read(&self.filename, depth)?;
        let (old, with) = (
            input::read(&self.old, depth)?,
            input::read(&self.with, depth)?,
        );
        ensure!(
            !objects.is_empty(),
            "there are no objects in the input; give -f a manifest"
        );

        let (root, own_names, blueprint) = {
            let project = Project::find_current()?;
            let blueprint = generate::refresh(&project)?;
            let placement = generate::placement(&project.plan(), &project.settings)?;
            let own_names = blueprint.installed_names(&project.settings, &placement);
            (project.root, own_names, blueprint)
        };
        let binary = cargo::build(&root)?;
        generate::refresh_crds(&Project::open(&root)?, &blueprint, &binary)?;
        let policy_file = PolicyFile::choose(self.policy.as_deref(), &root)?;
        let policy = policy_file.check(&blueprint, || Ok(binary.clone()))?;
        let blueprint = blueprint.relaxed_by(&policy);
        let kinds = Kinds::new(&blueprint, crds::read(&root)?.iter().chain(&with), &objects)?;
        let webhooks = Webhooks {
            blueprint: &blueprint,
            own_names: &own_names,
            binary: &binary,
            policy: &policy,
            policy_text: &policy_file.text,
        };
        let (shape, count) = (self.shape(), objects.len());
        let inputs = Inputs {
            tried: objects,
            old,
            others: with,
            is_whole_cluster: self.whole_cluster,
        };
        let tally = self.report(Trial::start(&webhooks, &kinds, &shape, inputs)?, count)?;
        Ok(if tally.count(Verdict::Undetermined) > 0 {
            Conclusion::Status(2)
        } else if tally.count(Verdict::Denied) + tally.count(Verdict::Invalid) > 0 {
            Conclusion::No
        } else {
            Conclusion::Done
        })
    }

    /// Writes each of the `count` findings as it comes, so that none is kept.
    fn report(&self, mut trial: Trial, count: usize) -> Result<Tally> {
        let (detail, mut tally) = (self.detail(), Tally::default());
        let mut progress = Progress::new("trying", count as u64);
        let mut before_item = "{\n  \"objects\": [\n    ";
        while let Some(finding) = trial.try_next()? {
            tally.add(&finding);
            let text = match self.output {
                Format::Json => {
                    let item = serde_json::to_string_pretty(&report::as_json(&finding, detail))?;
                    let before = std::mem::replace(&mut before_item, ",\n    ");
                    format!("{before}{}", item.replace('\n', "\n    "))
                }
                Format::Text | Format::Yaml => report::describe(&finding, detail),
            };
            if !text.is_empty() || self.output == Format::Yaml {
                progress.clear();
                self.tell(&text)?;
            }
            if self.output == Format::Yaml {
                std::io::stdout().write_all(yaml::write_all(finding.admitted())?.as_bytes())?;
            }
            progress.advance(1);
        }
        drop((trial, progress));
        self.tell(&match self.output {
            Format::Json => {
                let summary = format!("{:#}", tally.as_json()).replace('\n', "\n  ");
                format!("\n  ],\n  \"summary\": {summary}\n}}\n")
            }
            Format::Text | Format::Yaml => tally.to_string(),
        })?;
        Ok(tally)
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

    /// Writes part of the report, which is the result unless the objects are.
    fn tell(&self, text: &str) -> std::io::Result<()> {
        match self.output {
            Format::Yaml => anstream::stderr().write_all(text.as_bytes()),
            Format::Json => std::io::stdout().write_all(text.as_bytes()),
            Format::Text => anstream::stdout().write_all(text.as_bytes()),
        }
    }
}
