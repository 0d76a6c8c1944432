//! Putting off Ctrl-C while there is something to finish or clean up.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

struct Signals {
    fatal: Arc<AtomicBool>,
    requested: Arc<AtomicBool>,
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
            .and_then(|_| flag::register(signal, signals.requested.clone()))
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
    SIGNALS.requested.load(SeqCst)
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if SIGNALS.deferrals.fetch_sub(1, SeqCst) == 1 {
            SIGNALS.fatal.store(true, SeqCst);
        }
    }
}
