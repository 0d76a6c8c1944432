//! `kb-rs try` beside `kyverno apply`, on the same Deployments with the same rule.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::report::Comparison;
use crate::scaffold::Scaffold;
use crate::stopwatch::median_milliseconds;
use crate::workshop::{self, Workshop, command};

const INPUT: &str = "deployments.yaml";

pub fn run(workshop: &Workshop) -> Result<()> {
    let scaffold = Scaffold::init(workshop, "deployments")?;
    workshop::run(
        &mut scaffold.kb_rs("create webhook --kind Deployment --programmatic-validation"),
    )?;
    scaffold.fill_in(
        "src/webhooks/validate_apps_v1_deployment.rs",
        "validate_deployment.rs",
    )?;
    let server = scaffold.release()?;
    let in_project = || scaffold.kb_rs(&format!("try -f {INPUT}"));
    let with_server = || {
        let mut tried = in_project();
        tried.arg("--server").arg(&server);
        tried
    };
    let kyverno = || {
        let mut applied = command(&format!("kyverno apply -r {INPUT}"), &scaffold.folder);
        applied.arg(workshop.benches.join("peers/kyverno/policy.yaml"));
        applied
    };

    let samples = deployments(&workshop.manifests())?;
    let mut times = Comparison::new("Wall-clock ms", &["Kyverno CLI"]);
    let mut memory = Comparison::new("Peak resident memory, MiB", &["Kyverno CLI"]);
    for count in [1, 5_000] {
        eprintln!("trying {count} Deployments");
        fs::write(scaffold.folder.join(INPUT), manifest(&samples, count)?)?;
        let expected = number_after("fail: ", &report(kyverno())?)?;
        for ours in [in_project(), with_server()] {
            let denied = report(ours)?.matches(": denied (").count();
            ensure!(
                denied == expected,
                "kb-rs denies {denied} Deployments, and Kyverno {expected}"
            );
        }
        let [project, released, theirs] = median_milliseconds(
            5,
            [
                &|| report(in_project()).map(drop),
                &|| report(with_server()).map(drop),
                &|| report(kyverno()).map(drop),
            ],
        )?;
        let their_memory = peak_memory(&kyverno())?;
        for (name, time, ours) in [
            ("in the project", project, in_project()),
            ("with a release `--server`", released, with_server()),
        ] {
            let name = format!("{count}, {name}");
            times.add(&name, [time, theirs]);
            memory.add(&name, [peak_memory(&ours)?, their_memory]);
        }
    }
    times.print();
    memory.print();
    Ok(())
}

/// The Deployments in a folder of `List`s in JSON.
fn deployments(folder: &Path) -> Result<Vec<Value>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {folder:?}"))?;
    let mut paths = (entries.map(|entry| Ok(entry?.path()))).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut found = Vec::new();
    for path in paths {
        let mut list: Value = serde_json::from_slice(&fs::read(path)?)?;
        found.extend(serde_json::from_value::<Vec<Value>>(list["items"].take())?);
    }
    found.retain(|object| object["kind"] == "Deployment");
    ensure!(!found.is_empty(), "{folder:?} has no Deployment");
    Ok(found)
}

/// `count` YAML documents: the samples in turn, each under a name of its own.
fn manifest(samples: &[Value], count: usize) -> Result<String> {
    let mut text = String::new();
    for (number, mut object) in samples.iter().cycle().take(count).cloned().enumerate() {
        object["metadata"]["name"] = format!("app-{number}").into();
        text = text + "---\n" + &serde_saphyr::to_string(&object)?;
    }
    Ok(text)
}

/// What a tool prints. Both exit with 1 when they deny something.
fn report(mut tool: Command) -> Result<String> {
    let output = tool
        .output()
        .with_context(|| format!("cannot run {tool:?}"))?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{tool:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

fn number_after(label: &str, text: &str) -> Result<usize> {
    let (_, rest) = text
        .rsplit_once(label)
        .with_context(|| format!("no {label:?} in {text}"))?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next();
    Ok(digits.unwrap_or_default().parse()?)
}

/// In MiB, of the largest of a tool's processes, by GNU time.
fn peak_memory(tool: &Command) -> Result<f64> {
    let folder = tool.get_current_dir().context("it has no folder")?;
    let mut timed = command("time --output /dev/stdout --append --format KiB=%M", folder);
    timed.arg(tool.get_program()).args(tool.get_args());
    timed.envs(tool.get_envs().flat_map(|(key, value)| Some((key, value?))));
    Ok(number_after("KiB=", &report(timed)?)? as f64 / 1024.0)
}
