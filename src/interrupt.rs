//! Putting off Ctrl-C while there is something to finish or clean up.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

struct Signals {
    fatal: Arc<AtomicBool>,
    /// The signal that arrived, or 0.
    requested: Arc<AtomicUsize>,
    deferrals: AtomicUsize,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals {
        fatal: Arc::new(true.into()),
        requested: Arc::default(),
        deferrals: 0.into(),
    };
    for signal in [
        SIGINT,
        SIGTERM,
        #[cfg(unix)]
        signal_hook::consts::SIGHUP,
    ] {
        flag::register_conditional_default(signal, signals.fatal.clone())
            .and_then(|_| flag::register_usize(signal, signals.requested.clone(), signal as usize))
            .expect("termination signals can be handled");
    }
    signals
});

/// While one exists, a termination signal only makes [`requested`] true.
pub struct Deferred(());

/// Puts off termination until the result is dropped.
pub fn defer() -> Deferred {
    SIGNALS.deferrals.fetch_add(1, SeqCst);
    SIGNALS.fatal.store(false, SeqCst);
    Deferred(())
}

/// Whether a termination signal arrived while it was put off.
pub fn requested() -> bool {
    check().is_err()
}

/// Fails if a termination signal arrived while it was put off.
pub fn check() -> Result<(), Interrupted> {
    match SIGNALS.requested.load(SeqCst) {
        0 => Ok(()),
        signal => Err(Interrupted {
            status: 128 + signal as u8,
        }),
    }
}

/// The error that ends a command quietly after a signal.
#[derive(Debug)]
pub struct Interrupted {
    /// The exit status, as a shell gives it for that signal.
    pub status: u8,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

impl Drop for Deferred {
    fn drop(&mut self) {
        if SIGNALS.deferrals.fetch_sub(1, SeqCst) == 1 {
            SIGNALS.fatal.store(true, SeqCst);
        }
    }
}
