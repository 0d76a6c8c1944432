//! Scaffolding beside kubebuilder, and generating beside controller-gen.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::kubebuilder::GoTools;
use crate::report::Comparison;
use crate::scaffold::Scaffold;
use crate::stopwatch::median_milliseconds;
use crate::workshop::{self, Workshop};

const ROUNDS: usize = 5;

pub fn run(workshop: &Workshop) -> Result<()> {
    let go = GoTools::install(workshop)?;
    let mut table = Comparison::new("Wall-clock ms", &["kubebuilder or controller-gen"]);
    let ours = || Scaffold::for_pods(workshop).map(drop);
    let theirs = || go.scaffold(&workshop.fresh_folder("hooks")?);
    table.add(
        "`init` and `create webhook`",
        median_milliseconds(ROUNDS, [&ours, &theirs])?,
    );

    let ours = Scaffold::init(workshop, "many")?;
    let create = "create webhook --group core --kind Pod --programmatic-validation --name rule0";
    workshop::run(&mut ours.kb_rs(create))?;
    let handler = ours.read("src/webhooks/validate_core_v1_pod_rule0.rs")?;
    let marker = handler
        .lines()
        .find(|line| line.contains("+kubebuilder:webhook:"))
        .context("no marker")?;
    let theirs = workshop.fresh_folder("hooks")?;
    go.scaffold(&theirs)?;
    let go_package = theirs.join("internal/webhook/v1");
    let go_handler = go_package.join("pod_webhook.go");
    fs::write(
        &go_handler,
        fs::read_to_string(&go_handler)?.replace("+kubebuilder:webhook:", ""),
    )?;

    for count in [1, 50, 500] {
        for name in (0..count).map(|number| format!("rule{number}")) {
            let path = ours
                .folder
                .join(format!("src/webhooks/validate_core_v1_pod_{name}.rs"));
            fs::write(path, handler.replace("rule0", &name))?;
            let source = format!("package v1\n\n{marker}\n\ntype rule0 struct{{}}\n");
            fs::write(
                go_package.join(format!("{name}.go")),
                source.replace("rule0", &name),
            )?;
        }
        let jobs: [&dyn Fn() -> _; 2] = [&|| workshop::run(&mut ours.kb_rs("generate")), &|| {
            go.generate(&theirs)
        }];
        table.add(
            &format!("`generate`, webhooks: {count}"),
            median_milliseconds(ROUNDS, jobs)?,
        );
        for project in [&ours.folder, &theirs] {
            ensure!(
                webhooks_in(project)? == count,
                "{} lacks some webhooks",
                project.display()
            );
        }
    }
    table.print();
    Ok(())
}

fn webhooks_in(project: &Path) -> Result<usize> {
    Ok(
        fs::read_to_string(project.join("config/webhook/manifests.yaml"))?
            .matches("sideEffects:")
            .count(),
    )
}
