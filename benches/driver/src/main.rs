//! Measures kb-rs beside its peers and prints Markdown tables. Progress goes to standard error.

mod api_server;
mod case;
mod chart;
mod client;
mod kubebuilder;
mod load;
mod report;
mod scaffold;
mod server;
mod stopwatch;
mod suites;
mod workshop;

use anyhow::{Context, ensure};

use crate::suites::SUITES;
use crate::workshop::Workshop;

fn main() -> anyhow::Result<()> {
    let known = SUITES.map(|(name, _)| name);
    let usage = format!("usage: benches/run all|{}...", known.join("|"));
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    ensure!(!names.is_empty(), usage);
    if names == ["all"] {
        names = known.map(String::from).into();
    }
    let find = |name: &String| {
        SUITES
            .into_iter()
            .find(|(known, _)| known == name)
            .context(usage.clone())
    };
    let suites = names.iter().map(find).collect::<anyhow::Result<Vec<_>>>()?;
    let workshop = Workshop::open()?;
    suites.into_iter().try_for_each(|(_, run)| run(&workshop))
}
