//! CPU time per review of a Pod.

use anyhow::Result;

use crate::case::Case;
use crate::chart;
use crate::load::{CONNECTIONS, cpu_per_call};
use crate::report::{Comparison, geometric_mean};
use crate::scaffold::Scaffold;
use crate::server::{Contender, Server};
use crate::workshop::Workshop;

pub fn run(workshop: &Workshop) -> Result<()> {
    let cases = Case::for_pods(workshop)?;
    let servers = [
        Server::start(
            workshop,
            Contender::KbRs,
            &Scaffold::for_pods(workshop)?.release()?,
        )?,
        Server::start(
            workshop,
            Contender::ControllerRuntime,
            &workshop.controller_runtime_peer()?,
        )?,
        Server::start(workshop, Contender::KubeRs, &workshop.kube_rs_peer()?)?,
    ];
    let mut table = Comparison::new("CPU µs per review", &["controller-runtime", "kube-rs"]);
    for case in &cases {
        case.with_latest_image()?.check_agreement(&servers)?;
        table.add(&case.name, cpu_per_call(&servers, case, CONNECTIONS)?);
    }
    table.print();
    let chart = chart::svg("CPU per review, as a multiple of kb-rs's", &table);
    std::fs::write(workshop.target.join("performance.svg"), chart)?;
    let [controller_runtime, kube_rs] = [table.ratios(0), table.ratios(1)];
    println!(
        "\nserver: {:.1}x controller-runtime, {:.1}x kube-rs, worst {:.1}x",
        geometric_mean(&controller_runtime),
        geometric_mean(&kube_rs),
        kube_rs.iter().copied().fold(f64::INFINITY, f64::min),
    );
    Ok(())
}
