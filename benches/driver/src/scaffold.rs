//! Projects made by the real CLI, changed only where their stubs ask for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workshop::{Workshop, cargo_release, program_with, run};

pub const INIT: &str = "init --domain example.com";
pub const CREATE_POD_WEBHOOKS: &str = "create webhook --group core --kind Pod";

pub struct Scaffold<'a> {
    workshop: &'a Workshop,
    name: &'static str,
    pub folder: PathBuf,
}

impl<'a> Scaffold<'a> {
    pub fn init(workshop: &'a Workshop, name: &'static str) -> Result<Self> {
        let scaffold = Self {
            workshop,
            name,
            folder: workshop.fresh_folder(name)?,
        };
        run(&mut scaffold.kb_rs(INIT))?;
        Ok(scaffold)
    }

    /// A mutator and a validator for Pods, with the benchmark's rules.
    pub fn for_pods(workshop: &'a Workshop) -> Result<Self> {
        let scaffold = Self::init(workshop, "pods")?;
        run(&mut scaffold.kb_rs(CREATE_POD_WEBHOOKS))?;
        scaffold.fill_in("src/webhooks/mutate_core_v1_pod.rs", "mutate_pod.rs")?;
        scaffold.fill_in("src/webhooks/validate_core_v1_pod.rs", "validate_pod.rs")?;
        Ok(scaffold)
    }

    pub fn kb_rs(&self, arguments: &str) -> Command {
        self.command(&self.workshop.cli, arguments)
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        self.command(Path::new("cargo"), arguments)
    }

    fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = program_with(program, arguments, &self.folder);
        command.env("CARGO_TARGET_DIR", self.target());
        command
    }

    /// Shared by all scaffolds and kept between runs, so that dependencies are compiled once.
    fn target(&self) -> PathBuf {
        self.workshop.target.join("scaffolds")
    }

    /// A file of `benches/rules`.
    fn rule(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(
            self.workshop.benches.join("rules").join(name),
        )?)
    }

    /// Puts a rule in place of the first `// TODO(user)` line of `stub`.
    pub fn fill_in(&self, stub: &str, rule: &str) -> Result<()> {
        let source = self.read(stub)?;
        let todo = source
            .lines()
            .find(|line| line.trim_start().starts_with("// TODO(user)"));
        let todo = todo.with_context(|| format!("{stub} has no TODO"))?;
        Ok(fs::write(
            self.folder.join(stub),
            source.replacen(todo, &self.rule(rule)?, 1),
        )?)
    }

    pub fn append(&self, stub: &str, rule: &str) -> Result<()> {
        Ok(fs::write(
            self.folder.join(stub),
            self.read(stub)? + &self.rule(rule)?,
        )?)
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.folder.join(file)).with_context(|| format!("cannot read {file}"))
    }

    /// Builds it with its own release profile, in a copy whose files keep their times while they
    /// are unchanged, so that cargo has nothing to do for the next suite.
    pub fn release(&self) -> Result<PathBuf> {
        let copy = self.workshop.target.join("released").join(self.name);
        copy_changes(&self.folder, &copy)?;
        cargo_release(&copy, self.name, &self.target())
    }
}

fn copy_changes(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_changes(&source, &copy)?;
        } else if fs::read(&copy).ok() != Some(fs::read(&source)?) {
            fs::copy(source, copy)?;
        }
    }
    Ok(())
}
