//! Builds beside kubebuilder's, with dependencies downloaded but not compiled.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::kubebuilder::{GoTools, KUBEBUILDER};
use crate::report::{Comparison, median};
use crate::scaffold::Scaffold;
use crate::stopwatch::{Times, time};
use crate::workshop::{self, Workshop, command};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: 'web:1'}]}}";

/// Our command and theirs, each with a build cache that starts empty.
struct Race([Command; 2]);

impl Race {
    fn new(workshop: &Workshop, mut ours: Command, mut theirs: Command) -> Result<Self> {
        ours.env("CARGO_TARGET_DIR", workshop.fresh_folder("cargo-cache")?);
        ours.env_remove("CARGO_INCREMENTAL");
        theirs.env("GOCACHE", workshop.fresh_folder("go-cache")?);
        Ok(Self([ours, theirs]))
    }

    /// Adds the median wall-clock and CPU time of some `rounds`, each after `prepare`.
    fn run(
        &mut self,
        table: &mut Comparison,
        name: &str,
        rounds: usize,
        prepare: impl Fn() -> Result<()>,
    ) -> Result<()> {
        eprintln!("measuring {name}");
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            prepare()?;
            for (command, samples) in self.0.iter_mut().zip(&mut samples) {
                samples.push(time(|| workshop::run(command))?);
            }
        }
        let medians = |clock: fn(&Times) -> f64| {
            (samples.each_ref()).map(|times| median(times.iter().map(clock).collect()))
        };
        table.add(&format!("{name}, wall clock"), medians(|times| times.wall));
        table.add(&format!("{name}, CPU"), medians(|times| times.cpu));
        Ok(())
    }
}

pub fn run(workshop: &Workshop) -> Result<()> {
    let (ours, theirs) = (
        Scaffold::for_pods(workshop)?,
        workshop.fresh_folder("hooks")?,
    );
    GoTools::install(workshop)?.scaffold(&theirs)?;
    fs::write(ours.folder.join("pod.yaml"), POD)?;
    workshop::run(&mut ours.cargo("fetch"))?;
    let edit = || {
        lengthen(
            &ours.folder.join("src/webhooks/validate_core_v1_pod.rs"),
            "needs a fixed tag",
        )?;
        lengthen(
            &theirs.join("internal/webhook/v1/pod_webhook.go"),
            "Validation for Pod upon creation",
        )
    };
    let mut table = Comparison::new("Seconds", &["kubebuilder"]);

    let go_build = command("go build -o bin/manager cmd/main.go", &theirs);
    let mut race = Race::new(workshop, ours.kb_rs("try -f pod.yaml"), go_build)?;
    race.run(&mut table, "the first `try`", 1, || Ok(()))?;
    race.run(&mut table, "`try` after editing a handler", 5, edit)?;

    // As in each Dockerfile.
    let mut go_build = command("go build -a -o manager cmd/main.go", &theirs);
    go_build.env("CGO_ENABLED", "0");
    let mut race = Race::new(workshop, ours.cargo("build --release"), go_build)?;
    race.run(&mut table, "the image's first build", 1, || Ok(()))?;
    race.run(&mut table, "the image after editing a handler", 1, edit)?;

    let (repository, root) = (workshop.benches.join(".."), workshop.fresh_folder("root")?);
    workshop::run(&mut command("cargo fetch --locked", &repository))?;
    let mut cargo_install = command("cargo install --locked --path . --root", &repository);
    cargo_install.arg(&root);
    let mut go_install = command("go install", &repository);
    go_install.arg(KUBEBUILDER).env("GOBIN", &root);
    let mut race = Race::new(workshop, cargo_install, go_install)?;
    race.run(&mut table, "installing the tool", 1, || Ok(()))?;
    table.print();
    Ok(())
}

/// Edits a handler by making one of its messages longer.
fn lengthen(handler: &Path, message: &str) -> Result<()> {
    let source = fs::read_to_string(handler)?;
    ensure!(
        source.contains(message),
        "{} does not say {message:?}",
        handler.display()
    );
    Ok(fs::write(
        handler,
        source.replace(message, &format!("{message}!")),
    )?)
}
