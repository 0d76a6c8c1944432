//! Projects made by the real CLI, changed only where their stubs ask for it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::workshop::{Workshop, cargo_release, program_with, run};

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
        run(&mut scaffold.kb_rs("init --domain example.com"))?;
        Ok(scaffold)
    }

    /// A mutator and a validator for Pods, with the benchmark's rules.
    pub fn for_pods(workshop: &'a Workshop) -> Result<Self> {
        let scaffold = Self::init(workshop, "pods")?;
        run(&mut scaffold.kb_rs("create webhook --group core --kind Pod"))?;
        scaffold.fill_in("src/webhooks/mutate_core_v1_pod.rs", "mutate_pod.rs")?;
        scaffold.fill_in("src/webhooks/validate_core_v1_pod.rs", "validate_pod.rs")?;
        Ok(scaffold)
    }

    pub fn kb_rs(&self, arguments: &str) -> Command {
        program_with(&self.workshop.cli, arguments, &self.folder)
    }

    /// Puts a file of `benches/rules` in place of the first `// TODO(user)` line of `stub`.
    pub fn fill_in(&self, stub: &str, rule: &str) -> Result<()> {
        let path = self.folder.join(stub);
        let source = fs::read_to_string(&path).with_context(|| format!("cannot read {stub}"))?;
        let todo = source
            .lines()
            .find(|line| line.trim_start().starts_with("// TODO(user)"));
        let rule = fs::read_to_string(self.workshop.benches.join("rules").join(rule))?;
        Ok(fs::write(
            path,
            source.replacen(
                todo.with_context(|| format!("{stub} has no TODO"))?,
                &rule,
                1,
            ),
        )?)
    }

    /// Builds it with its own release profile.
    pub fn release(&self) -> Result<PathBuf> {
        cargo_release(
            &self.folder,
            self.name,
            &self.workshop.target.join("scaffolds"),
        )
    }
}
