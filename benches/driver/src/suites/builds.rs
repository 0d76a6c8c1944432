//! Debug builds of a scaffold beside kubebuilder's, with dependencies downloaded but not compiled.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::kubebuilder::GoTools;
use crate::report::{Comparison, median};
use crate::scaffold::Scaffold;
use crate::stopwatch::{Times, time};
use crate::workshop::{self, Workshop, command};

const REBUILDS: usize = 5;

pub fn run(workshop: &Workshop) -> Result<()> {
    let (ours, theirs) = (
        Scaffold::for_pods(workshop)?,
        workshop.fresh_folder("hooks")?,
    );
    GoTools::install(workshop)?.scaffold(&theirs)?;
    workshop::run(&mut command("cargo fetch", &ours.folder))?;
    let (cargo_cache, go_cache) = (
        workshop.fresh_folder("cargo-cache")?,
        workshop.fresh_folder("go-cache")?,
    );
    let build = || {
        let cargo = time(|| {
            workshop::run(
                command("cargo build", &ours.folder).env("CARGO_TARGET_DIR", &cargo_cache),
            )
        })?;
        let go = time(|| {
            workshop::run(
                command("go build -o bin/manager cmd/main.go", &theirs).env("GOCACHE", &go_cache),
            )
        })?;
        anyhow::Ok([cargo, go])
    };

    eprintln!("building both scaffolds from nothing");
    let cold = vec![build()?];
    let rebuild = |_| {
        lengthen(
            &ours.folder.join("src/webhooks/validate_core_v1_pod.rs"),
            "needs a fixed tag",
        )?;
        lengthen(
            &theirs.join("internal/webhook/v1/pod_webhook.go"),
            "Validation for Pod upon creation",
        )?;
        build()
    };
    let warm = (0..REBUILDS).map(rebuild).collect::<Result<_>>()?;

    let mut table = Comparison::new("Seconds", &["kubebuilder"]);
    for (name, builds) in [
        ("cold debug build", cold),
        ("rebuild after editing a handler", warm),
    ] {
        let medians = |clock: fn(&Times) -> f64| {
            [0, 1].map(|side| median(builds.iter().map(|pair| clock(&pair[side])).collect()))
        };
        table.add(&format!("{name}, wall clock"), medians(|times| times.wall));
        table.add(&format!("{name}, CPU"), medians(|times| times.cpu));
    }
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
