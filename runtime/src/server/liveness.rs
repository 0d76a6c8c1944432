//! Notices that every thread for calls is blocked for good, so that the kubelet restarts the replica.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

/// No API server waits longer for a call.
const LONGEST_STALL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Liveness {
    calls: Handle,
    /// When the runtime for calls was given a task that it has not run yet.
    waiting_since: Arc<Mutex<Option<Instant>>>,
}

impl Liveness {
    pub(crate) fn of(calls: Handle) -> Self {
        let waiting_since = Arc::default();
        Self {
            calls,
            waiting_since,
        }
    }

    /// Gives the runtime a task, and says whether it has left an earlier one for too long.
    pub(super) fn is_stalled(&self) -> bool {
        let mut since = self.waiting_since.lock().expect("no holder panics");
        let since = since.get_or_insert_with(|| {
            let waiting_since = Arc::clone(&self.waiting_since);
            (self.calls)
                .spawn(async move { *waiting_since.lock().expect("no holder panics") = None });
            Instant::now()
        });
        since.elapsed() > LONGEST_STALL
    }
}
