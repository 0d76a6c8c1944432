//! Turns a panic in a project's code into a value.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::task::Poll;

#[cfg(panic = "abort")]
compile_error!(
    "one handler's panic would end the whole server; take `panic = \"abort\"` out of Cargo.toml"
);

thread_local! {
    /// Whether a panic on this thread would be caught and reported by [`catch`].
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) struct Panic {
    /// ` at FILE:LINE:COLUMN`, or nothing without [`install_hook`].
    pub(crate) at: String,
    pub(crate) message: String,
}

/// Replaces the hook that prints panics as plain text, which would break JSON logs and could
/// quote an object.
pub(crate) fn install_hook() {
    panic::set_hook(Box::new(|info| {
        let location = info.location().map(ToString::to_string);
        if CATCHING.get() {
            LOCATION.set(location);
        } else {
            tracing::error!(location, reason = message(info.payload()), "panicked");
        }
    }));
}

pub(crate) async fn catch<F: Future + Unpin>(mut future: F) -> Result<F::Output, Panic> {
    std::future::poll_fn(|context| {
        match catch_now(|| std::pin::Pin::new(&mut future).poll(context)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(panic)),
        }
    })
    .await
}

pub(crate) fn catch_now<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|payload| Panic {
        at: LOCATION
            .take()
            .map(|location| format!(" at {location}"))
            .unwrap_or_default(),
        message: message(&*payload).to_owned(),
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned
        .or_else(|| payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}
