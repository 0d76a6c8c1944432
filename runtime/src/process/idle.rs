//! Waiting for a project's own tasks to catch up, as one that fills a cache does.

use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeMetrics};

const LONGEST_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_micros(50);

/// Watches the current runtime's workers from a thread that is not one of them.
pub(super) struct Workers {
    metrics: RuntimeMetrics,
    /// Set once a task has outlasted the wait, so that an endless one costs it only once.
    are_restless: bool,
}

impl Workers {
    pub(super) fn current() -> Self {
        Self {
            metrics: Handle::current().metrics(),
            are_restless: false,
        }
    }

    /// Blocks until no task can run, and none `is_behind`, as one is that sleeps after an error.
    pub(super) fn wait_until_idle(&mut self, is_behind: impl Fn() -> bool) {
        let start = Instant::now();
        while !self.are_restless && (is_behind() || !self.are_idle()) {
            thread::sleep(PAUSE);
            if start.elapsed() > LONGEST_WAIT {
                self.are_restless = true;
                tracing::warn!("a task never rests or ignores its watch, so caches may lag");
            }
        }
    }

    /// Each worker's count is odd while it sleeps. Reading them twice shows that none woke up to
    /// empty the queue in between.
    fn are_idle(&self) -> bool {
        let counts = || -> Vec<_> {
            (0..self.metrics.num_workers())
                .map(|worker| self.metrics.worker_park_unpark_count(worker))
                .collect()
        };
        let before = counts();
        before.iter().all(|count| count % 2 == 1)
            && self.metrics.global_queue_depth() == 0
            && counts() == before
    }
}
