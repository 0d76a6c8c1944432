use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::Conclusion;
use super::webhooks::WebhookFlags;
use crate::cases::{self, Case, Expectation, Mismatch, Runner, Tried};
use crate::console::{self, BOLD, GREEN, Progress, RED, counted, printable};
use crate::plan::Plan;
use crate::project::built::Built;
use crate::say;
use crate::simulate::report::ci::{self, Level, Problem};

/// Run the cases in tests/cases, with no cluster
#[derive(Args)]
#[command(
    after_help = "A case is a YAML document with objects and what should happen to them. See `kb-rs help cases`.

Example:
  kb-rs test
  kb-rs test tests/cases/images.yaml --record

Exit status: 0 all pass; 1 some fail; 2 an error, such as a mistake in a case."
)]
pub struct Test {
    /// Files or folders of cases [default: tests/cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    webhooks: WebhookFlags,
    /// Write the actual result into each case that fails or has no `expect`. Review the changes
    /// afterwards
    #[arg(long, conflicts_with = "output")]
    record: bool,
    /// The output format
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    /// Also list the cases that pass
    #[arg(short, long)]
    verbose: bool,
    /// Print the JSON Schema of a case, and run nothing
    #[arg(long, exclusive = true)]
    schema: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A report
    Text,
    /// JUnit XML
    Junit,
    /// SARIF 2.1.0
    Sarif,
    /// Commands for GitHub Actions
    Github,
}

impl Test {
    pub fn run(self) -> Result<Conclusion> {
        if self.schema {
            say!("{}", cases::SCHEMA.trim_end())?;
            return Ok(Conclusion::Done);
        }
        let built = self.webhooks.build()?;
        let cases = cases::read(&self.paths(&built)?)?;
        let policy = self.webhooks.policy(&built)?;
        let runners = cases.iter().map(|case| Runner::new(case, &built, &policy));
        let runners = runners.collect::<Result<Vec<_>>>()?;
        let count = cases.iter().map(Case::size).sum::<usize>();
        let progress = Progress::new("testing", count as u64);
        let failed = if self.record {
            record(&runners, progress)?
        } else {
            self.report(&runners, progress)?
        };
        Ok(if failed == 0 {
            Conclusion::Done
        } else {
            Conclusion::No
        })
    }

    fn paths(&self, built: &Built) -> Result<Vec<PathBuf>> {
        if !self.paths.is_empty() {
            return Ok(self.paths.clone());
        }
        let here = dunce::canonicalize(".")?;
        let folder = built.root.as_ref().unwrap_or(&here).join(cases::FOLDER);
        let folder = pathdiff::diff_paths(&folder, &here).unwrap_or(folder);
        ensure!(
            folder.is_dir(),
            "there is no {}; `kb-rs help cases` shows how to write a case",
            folder.display()
        );
        Ok(vec![folder])
    }

    /// Gives the number of objects that fail.
    fn report(&self, runners: &[Runner], mut progress: Progress) -> Result<usize> {
        let (mut results, mut failed) = (Vec::new(), 0);
        for runner in runners {
            for tried in runner.run() {
                let mismatches = runner.mismatches(&tried);
                let result = as_result(runner.case, &tried, &mismatches);
                failed += usize::from(!mismatches.is_empty());
                if self.output == Format::Text && (self.verbose || !mismatches.is_empty()) {
                    progress.clear();
                    show(&result)?;
                }
                results.push(result);
                progress.advance(1);
            }
        }
        drop(progress);
        let summary = format!(
            "{} in {}: {} passed, {failed} failed",
            counted(results.len(), "object"),
            counted(runners.len(), "case"),
            results.len() - failed
        );
        let document = match self.output {
            Format::Text => {
                say!("{summary}")?;
                return Ok(failed);
            }
            Format::Junit => ci::junit(&results),
            Format::Sarif => ci::sarif(&results),
            Format::Github => results.iter().map(ci::github).collect(),
        };
        std::io::stdout().write_all(document.as_bytes())?;
        writeln!(std::io::stderr(), "{summary}")?;
        Ok(failed)
    }
}

fn as_result(case: &Case, tried: &Tried, mismatches: &[Mismatch]) -> ci::Case {
    let problem = |mismatch: &Mismatch| {
        let got = Vec::from_iter(mismatch.got.iter().map(|line| printable(line)));
        let (expected, got) = (printable(&mismatch.expected), got.join("\n          "));
        Problem {
            level: Level::Error,
            rule: "expectation".into(),
            message: format!("expected: {expected}\n     got: {got}"),
            place: case.place(&mismatch.field),
        }
    };
    ci::Case {
        name: match &*case.name {
            "" => tried.title.clone(),
            name => format!("{name}: {}", tried.title),
        },
        place: case.place(""),
        problems: mismatches.iter().map(problem).collect(),
    }
}

fn show(result: &ci::Case) -> Result<()> {
    let name = printable(&result.name);
    if result.problems.is_empty() {
        return Ok(say!("{GREEN}ok{GREEN:#}    {name}")?);
    }
    say!("{RED}FAIL{RED:#}  {BOLD}{name}{BOLD:#}")?;
    for Problem { place, message, .. } in &result.problems {
        say!("  {}", printable(&place.to_string()))?;
        say!("    {}", message.replace('\n', "\n    "))?;
    }
    Ok(say!("")?)
}

/// Gives the number of cases that cannot be recorded. The others are.
fn record(runners: &[Runner], mut progress: Progress) -> Result<usize> {
    let (mut by_file, mut failed) = (BTreeMap::<&Path, Vec<(usize, Expectation)>>::new(), 0);
    for runner in runners {
        let tried = Vec::from_iter(runner.run().inspect(|_| progress.advance(1)));
        if tried.iter().all(|it| runner.mismatches(it).is_empty()) {
            continue;
        }
        let place = runner.case.place("");
        match cases::expectation_of(runner, &tried) {
            Ok(it) => (by_file.entry(&runner.case.path).or_default()).push((place.line, it)),
            Err(error) => {
                progress.clear();
                console::error(&error.context(format!("cannot record {place}")));
                failed += 1;
            }
        }
    }
    drop(progress);

    let mut plan = Plan::new(&std::env::current_dir()?);
    for (path, recorded) in &by_file {
        let name = path.to_string_lossy();
        let text = cases::rewritten(&plan.read(&name)?.unwrap_or_default(), recorded);
        plan.write(
            &name,
            text.with_context(|| format!("cannot record in {name}"))?,
        )?;
    }
    plan.apply()?.keep();
    for (path, recorded) in &by_file {
        let name = printable(&path.to_string_lossy());
        say!("Recorded {} in {name}", counted(recorded.len(), "case"))?;
    }
    if !by_file.is_empty() {
        say!("Review the changes: they record what happens now, which may be wrong.")?;
    } else if failed == 0 {
        say!("Every case passes, so nothing was recorded.")?;
    }
    Ok(failed)
}
