//! Sends a case for a fixed time, from threads pinned to a core that the server does not use.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::case::Case;
use crate::client::Connection;
use crate::report::median;
use crate::server::Server;

/// As many as an API server under load keeps open.
pub const CONNECTIONS: usize = 16;
const CLIENT_CORE: core_affinity::CoreId = core_affinity::CoreId { id: 1 };
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(400);

pub struct Throughput {
    pub cpu_microseconds_per_call: f64,
    pub calls_per_second: f64,
}

/// The median CPU microseconds per call of each server, which take turns in each round.
pub fn cpu_per_call(servers: &[Server], case: &Case, connections: usize) -> Result<Vec<f64>> {
    eprintln!("measuring {}", case.name);
    case.check_agreement(servers)?;
    let mut samples = vec![Vec::new(); servers.len()];
    for _ in 0..ROUNDS {
        for (server, samples) in servers.iter().zip(&mut samples) {
            samples.push(flat_out(server, case, connections, ROUND)?.cpu_microseconds_per_call);
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

/// Each connection sends its next call as soon as the last is answered.
pub fn flat_out(
    server: &Server,
    case: &Case,
    connections: usize,
    duration: Duration,
) -> Result<Throughput> {
    let connections = warm_connections(server, case, connections)?;
    let (cpu_before, start) = (server.cpu_time()?, Instant::now());
    let counts = in_parallel(connections, |_, connection| {
        let mut calls = 0_u32;
        while calls == 0 || start.elapsed() < duration {
            connection.call(&case.request)?;
            calls += 1;
        }
        Ok(calls)
    })?;
    let calls = f64::from(counts.into_iter().sum::<u32>());
    Ok(Throughput {
        calls_per_second: calls / start.elapsed().as_secs_f64(),
        cpu_microseconds_per_call: (server.cpu_time()? - cpu_before).as_secs_f64() * 1e6 / calls,
    })
}

/// The latency of each call, in microseconds, when calls fall due at an even rate. One that has to
/// wait for the last on its connection is timed from when it was due.
pub fn paced(
    server: &Server,
    case: &Case,
    calls_per_second: f64,
    duration: Duration,
) -> Result<Vec<f64>> {
    let connections = warm_connections(server, case, CONNECTIONS)?;
    let calls = (calls_per_second * duration.as_secs_f64()) as usize;
    let start = Instant::now() + Duration::from_millis(20);
    let latencies = in_parallel(connections, |first, connection| {
        let time = |number: usize| {
            let mut due = start + Duration::from_secs_f64(number as f64 / calls_per_second);
            if let Some(early) = due.checked_duration_since(Instant::now()) {
                thread::sleep(early);
                due = Instant::now();
            }
            connection.call(&case.request)?;
            Ok(due.elapsed().as_secs_f64() * 1e6)
        };
        (first..calls)
            .step_by(CONNECTIONS)
            .map(time)
            .collect::<Result<Vec<_>>>()
    })?;
    Ok(latencies.concat())
}

fn warm_connections(server: &Server, case: &Case, count: usize) -> Result<Vec<Connection>> {
    let warm = |_| {
        let mut connection = server.connect()?;
        connection.call(&case.request)?;
        Ok(connection)
    };
    (0..count).map(warm).collect()
}

fn in_parallel<T: Send>(
    mut connections: Vec<Connection>,
    work: impl Fn(usize, &mut Connection) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let pinned = |index, connection| {
        ensure!(
            core_affinity::set_for_current(CLIENT_CORE),
            "the benchmark needs cores 0 and 1"
        );
        work(index, connection)
    };
    thread::scope(|scope| {
        let spawn = |(index, connection)| scope.spawn(move || pinned(index, connection));
        let threads: Vec<_> = connections.iter_mut().enumerate().map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a client thread does not panic"))
            .collect()
    })
}
