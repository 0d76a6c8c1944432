//! The server's threads, arranged so that a handler that blocks one holds up nothing else.
//!
//! A blocked tokio worker stalls more than its own task. If it was the one that waited on the
//! sockets, the other workers sleep on and nobody reads them. And on one CPU it is the only worker.
//!
//! More workers would wake each other for every call, which costs CPU. So the runtime has spare
//! workers that are *held*: each sits in a task that blocks, and tokio never wakes it. A watchdog
//! lets them go while another worker is stuck. Calls do nothing for any of this.

use std::io;
use std::num::NonZero;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime, RuntimeMetrics};

use crate::memory::MIB;

/// More threads would cost memory on a large node, and API servers could not keep them busy.
const MOST_BY_DEFAULT: usize = 8;
const SPARES: usize = 8;
/// Room to decode the deepest nesting allowed, even unoptimised.
const STACK_SIZE: usize = 8 * MIB;
/// A worker that gets nowhere from one check to the next is stuck.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// The spares stay at work for this many checks after the last stuck worker, as more may follow.
const CALM_CHECKS: u32 = 100;

/// For a runtime on which handlers can run.
pub(super) fn builder() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.thread_stack_size(STACK_SIZE).enable_all();
    builder
}

/// The runtime for calls. It has `threads` at work, or else one for each CPU of the container.
pub(super) fn for_calls(threads: Option<NonZero<u8>>) -> io::Result<Runtime> {
    let threads = match threads {
        Some(threads) => threads.get().into(),
        None => thread::available_parallelism()?.get().min(MOST_BY_DEFAULT),
    };
    let runtime = builder().worker_threads(threads + SPARES).build()?;
    let handle = runtime.handle().clone();
    let held = Held::new(&handle);
    thread::Builder::new()
        .name("watchdog".into())
        .spawn(move || watch(&handle, held))?;
    Ok(runtime)
}

/// The runtime for probes and metrics, on which none of a project's code runs.
pub(super) fn for_probes() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("probes")
        .enable_all()
        .build()
}

fn watch(runtime: &Handle, held: Held) {
    let metrics = runtime.metrics();
    let (mut held, mut calm_checks) = (Some(held), 0_u32);
    let mut before = Progress::of_each(&metrics);
    loop {
        thread::sleep(CHECK_INTERVAL);
        let now = Progress::of_each(&metrics);
        let unmoved = (now.iter().zip(&before))
            .filter(|(now, before)| now == before && !now.is_asleep())
            .count();
        if unmoved > held.as_ref().map_or(0, |_| SPARES) {
            calm_checks = 0;
            if held.take().is_some() {
                tracing::warn!(
                    "a thread is blocked or overloaded, so spare ones take over; move blocking work to tokio::task::spawn_blocking"
                );
            }
            // The worker that wakes for this takes over the sockets and the stuck ones' queues.
            runtime.spawn(async {});
        } else if held.is_none() {
            calm_checks = calm_checks.saturating_add(1);
            // Only an idle worker takes over the queue of one that gets held.
            let asleep = now.iter().filter(|worker| worker.is_asleep()).count();
            if calm_checks >= CALM_CHECKS && asleep >= SPARES {
                held = Some(Held::new(runtime));
                tracing::info!("no thread is blocked now, so the spare threads are idle again");
            }
        }
        before = now;
    }
}

/// What tokio says of a worker. It changes when the worker sleeps, wakes, or has run 61 tasks.
#[derive(PartialEq)]
struct Progress {
    sleeps_and_wakes: u64,
    busy_for: Duration,
}

impl Progress {
    fn of_each(metrics: &RuntimeMetrics) -> Vec<Self> {
        let of = |worker| Self {
            sleeps_and_wakes: metrics.worker_park_unpark_count(worker),
            busy_for: metrics.worker_total_busy_duration(worker),
        };
        (0..metrics.num_workers()).map(of).collect()
    }

    fn is_asleep(&self) -> bool {
        self.sleeps_and_wakes % 2 == 1
    }
}

/// Keeps the spare workers out of work until it is dropped.
struct Held {
    _releases: Vec<mpsc::Sender<()>>,
}

impl Held {
    fn new(runtime: &Handle) -> Self {
        let hold_one = |_| {
            let (release, released) = mpsc::channel();
            runtime.spawn(async move {
                // No other worker can take the task that this one would run next. The first spawn
                // pushes out any such task, and the second wakes a worker to mind the sockets.
                tokio::spawn(async {});
                tokio::spawn(async {});
                _ = released.recv();
            });
            release
        };
        Self {
            _releases: (0..SPARES).map(hold_one).collect(),
        }
    }
}
