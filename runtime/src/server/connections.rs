//! Keeps count of a listener's connections, and closes those that do nothing.
//!
//! One sweep a second stands in for a timer on each request, which would cost more than
//! answering a small review does.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use tokio::task::{AbortHandle, Id};
use tokio::time::Instant;

/// How long a new connection has to shake hands and send a request's headers.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server's own 90 s, so that it is never the one to be surprised.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Connections {
    limit: usize,
    open: Mutex<HashMap<Id, (Arc<Activity>, AbortHandle)>>,
    draining: AtomicBool,
}

/// What one connection is doing.
pub(super) struct Activity {
    opened: Instant,
    /// When its last request ended, in milliseconds since it was opened.
    last_used: AtomicU64,
    has_been_used: AtomicBool,
    /// Whether a whole request has arrived and is being answered.
    busy: AtomicBool,
}

impl Activity {
    /// Notes that a request's headers arrived at `now`.
    pub(super) fn touch(&self, now: Instant) {
        self.last_used
            .store((now - self.opened).as_millis() as u64, Relaxed);
        self.has_been_used.store(true, Relaxed);
    }

    /// Shields the connection from being closed while `work` is done for it.
    pub(super) async fn while_busy<T>(&self, work: impl Future<Output = T>) -> T {
        self.busy.store(true, Relaxed);
        let result = work.await;
        self.touch(Instant::now());
        self.busy.store(false, Relaxed);
        result
    }

    /// How long it has been waiting for its peer, or `None` if it is busy.
    fn idle_for(&self, now: Instant) -> Option<Duration> {
        let last_used = self.opened + Duration::from_millis(self.last_used.load(Relaxed));
        (!self.busy.load(Relaxed)).then(|| now - last_used)
    }

    fn has_timed_out(&self, now: Instant) -> bool {
        let timeout = if self.has_been_used.load(Relaxed) {
            IDLE_TIMEOUT
        } else {
            FIRST_REQUEST_TIMEOUT
        };
        self.idle_for(now) > Some(timeout)
    }
}

impl Connections {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        let connections = Arc::new(Self {
            limit,
            open: Mutex::default(),
            draining: AtomicBool::new(false),
        });
        tokio::spawn(sweep(Arc::downgrade(&connections)));
        connections
    }

    /// Runs a new connection. At the limit it takes the place of the one that has been idle
    /// longest, so that silent peers cannot shut the API server out; if all are busy it is closed.
    pub(super) fn spawn<F>(self: &Arc<Self>, serve: impl FnOnce(Arc<Activity>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let now = Instant::now();
        let mut open = self.open();
        if open.len() >= self.limit {
            let idle = open
                .iter()
                .filter_map(|(id, (activity, _))| Some((activity.idle_for(now)?, *id)));
            let Some((_, task)) = idle
                .max_by_key(|(idle_for, _)| *idle_for)
                .and_then(|(_, id)| open.remove(&id))
            else {
                tracing::warn!(
                    limit = self.limit,
                    "refused a connection, because all connections \
                    are busy; raise --max-connections"
                );
                return;
            };
            task.abort();
        }
        let activity = Arc::new(Activity {
            opened: now,
            last_used: AtomicU64::new(0),
            has_been_used: AtomicBool::new(false),
            busy: AtomicBool::new(false),
        });
        let (serving, connections) = (Box::pin(serve(Arc::clone(&activity))), Arc::clone(self));
        let task = tokio::spawn(async move {
            serving.await;
            connections.open().remove(&tokio::task::id());
        });
        open.insert(task.id(), (activity, task.abort_handle()));
    }

    /// From now on, each reply asks its client to close the connection.
    pub(super) fn start_draining(&self) {
        self.draining.store(true, Relaxed);
    }

    pub(super) fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    /// Whether every connection still open has been idle for `quiet`.
    pub(super) fn all_idle_for(&self, quiet: Duration) -> bool {
        let now = Instant::now();
        self.open()
            .values()
            .all(|(activity, _)| activity.idle_for(now) >= Some(quiet))
    }

    fn open(&self) -> MutexGuard<'_, HashMap<Id, (Arc<Activity>, AbortHandle)>> {
        self.open.lock().expect("no holder panics")
    }
}

async fn sweep(connections: Weak<Connections>) {
    while let Some(connections) = connections.upgrade() {
        let now = Instant::now();
        connections.open().retain(|_, (activity, task)| {
            let over = task.is_finished() || activity.has_timed_out(now);
            if over {
                task.abort();
            }
            !over
        });
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}
