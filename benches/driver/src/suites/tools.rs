//! Scaffolding beside kubebuilder, and generating beside controller-gen.

use std::cell::Cell;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::kubebuilder::GoTools;
use crate::report::Comparison;
use crate::scaffold::{CREATE_POD_WEBHOOKS, INIT, Scaffold};
use crate::stopwatch::median_milliseconds;
use crate::workshop::{self, Workshop, program_with};

const ROUNDS: usize = 5;

pub fn run(workshop: &Workshop) -> Result<()> {
    let go = GoTools::install(workshop)?;
    let mut table = Comparison::new("Wall-clock ms", &["kubebuilder or controller-gen"]);
    // Each turn has a folder of its own, so that emptying one is not timed.
    let (parent, turns) = (workshop.fresh_folder("scaffolding")?, Cell::new(0));
    let next_folder = || {
        let folder = parent.join(format!("hooks{}", turns.replace(turns.get() + 1)));
        fs::create_dir(&folder).map(|()| folder)
    };
    let ours = || {
        let folder = next_folder()?;
        let kb_rs = |arguments| workshop::run(&mut program_with(&workshop.cli, arguments, &folder));
        [INIT, CREATE_POD_WEBHOOKS].into_iter().try_for_each(kb_rs)
    };
    let theirs = || go.scaffold(&next_folder()?);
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
