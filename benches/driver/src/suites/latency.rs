//! Tail latency and memory at half of controller-runtime's top rate.

use std::time::Duration;

use anyhow::Result;

use crate::case::Case;
use crate::load::{CONNECTIONS, flat_out, paced};
use crate::report::{Comparison, median, percentile};
use crate::scaffold::Scaffold;
use crate::server::{Contender, Server};
use crate::workshop::Workshop;

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

pub fn run(workshop: &Workshop) -> Result<()> {
    let (ours, theirs) = (
        Scaffold::for_pods(workshop)?.release()?,
        workshop.controller_runtime_peer()?,
    );
    let start_theirs = || Server::start(workshop, Contender::ControllerRuntime, &theirs);
    let start_both = || {
        anyhow::Ok([
            Server::start(workshop, Contender::KbRs, &ours)?,
            start_theirs()?,
        ])
    };
    let peak_memory = |servers: &[Server]| {
        servers
            .iter()
            .map(Server::peak_memory)
            .collect::<Result<Vec<_>>>()
    };

    let mut latency = Comparison::new("p99 latency, µs", &["controller-runtime"]);
    let mut memory = Comparison::new("Peak resident memory, MiB", &["controller-runtime"]);
    memory.add("idle", peak_memory(&start_both()?)?);
    for case in Case::for_pods(workshop)? {
        eprintln!("measuring {}", case.name);
        let rate = flat_out(&start_theirs()?, &case, CONNECTIONS, ROUND)?.calls_per_second / 2.0;
        // New processes, so that their peaks are this load's.
        let servers = start_both()?;
        let mut tails = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (server, tails) in servers.iter().zip(&mut tails) {
                tails.push(percentile(paced(server, &case, rate, ROUND)?, 99));
            }
        }
        latency.add(
            &format!("{}, {rate:.0} a second", case.name),
            tails.map(median),
        );
        memory.add(&case.name, peak_memory(&servers)?);
    }
    latency.print();
    memory.print();
    Ok(())
}
