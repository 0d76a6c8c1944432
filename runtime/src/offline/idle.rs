//! Waiting for a project's own tasks to catch up, as one that fills a cache does.
//!
//! They all run on one worker thread, which goes to sleep only when none of them can run.

use std::sync::Mutex;

use tokio::sync::oneshot;

static WAITER: Mutex<Option<oneshot::Sender<()>>> = Mutex::new(None);

/// Sets up the runtime for [`until_idle`].
pub(crate) fn observe_idleness(builder: &mut tokio::runtime::Builder) {
    builder.worker_threads(1).on_thread_park(|| {
        if let Some(waiter) = WAITER.lock().expect("no holder panics").take() {
            _ = waiter.send(());
        }
    });
}

/// Returns once every spawned task has done all that it can do for now.
pub(super) async fn until_idle() {
    let (sender, receiver) = oneshot::channel();
    // Set from the worker, so that only a later sleep counts.
    tokio::spawn(async { *WAITER.lock().expect("no holder panics") = Some(sender) });
    _ = receiver.await;
}
