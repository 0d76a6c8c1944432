//! `kb-rs try` in a project that is already built.

use std::fs;

use anyhow::Result;

use crate::scaffold::Scaffold;
use crate::stopwatch::median_milliseconds;
use crate::workshop::{self, Workshop};

const POD: &str = "---
apiVersion: v1
kind: Pod
metadata:
  name: NAME
  namespace: shop
spec:
  containers:
  - name: web
    image: nginx:1.27
";

pub fn run(workshop: &Workshop) -> Result<()> {
    let scaffold = Scaffold::for_pods(workshop)?;
    eprintln!("building pods for debugging");
    let build = || workshop::run(&mut scaffold.cargo("build"));
    let try_file = || workshop::run(&mut scaffold.kb_rs("try -f pods.yaml"));
    println!(
        "\n| Pods | `kb-rs try`, ms | More than a no-op `cargo build`, ms | Each, ms |\n|-:|-:|-:|-:|"
    );
    for (count, rounds) in [(1_u32, 9), (1_000, 3), (10_000, 3)] {
        let pods: String = (0..count)
            .map(|number| POD.replace("NAME", &format!("web-{number}")))
            .collect();
        fs::write(scaffold.folder.join("pods.yaml"), pods)?;
        let [no_op, tried] = median_milliseconds(rounds, [&build, &try_file])?;
        let extra = tried - no_op;
        println!(
            "| {count} | {tried:.0} | {extra:.0} | {:.2} |",
            extra / f64::from(count)
        );
    }
    Ok(())
}
