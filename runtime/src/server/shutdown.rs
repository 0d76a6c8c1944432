//! Stopping without dropping a call.

use std::io;
use std::time::Duration;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::connections::Connections;

/// The API server waits no longer than this for any call.
const LONGEST_DRAIN: Duration = Duration::from_secs(30);
/// A connection that was used more recently may have a request on its way.
const QUIET_PERIOD: Duration = Duration::from_secs(1);

#[cfg(unix)]
pub(crate) struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

#[cfg(windows)]
pub(crate) struct Signals {
    terminate: CtrlBreak,
    interrupt: CtrlC,
}

pub(crate) enum Stop {
    /// SIGTERM, as the kubelet sends.
    Terminate,
    /// Ctrl-C.
    Interrupt,
}

impl Signals {
    #[cfg(windows)]
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self {
            terminate: ctrl_break()?,
            interrupt: ctrl_c()?,
        })
    }

    #[cfg(unix)]
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.terminate.recv() => Stop::Terminate,
            _ = self.interrupt.recv() => Stop::Interrupt,
        }
    }
}

impl Stop {
    /// A person at a terminal has no Service to wait for.
    pub(crate) fn delay(self, configured: Duration) -> Duration {
        match self {
            Self::Terminate => configured,
            Self::Interrupt => Duration::ZERO,
        }
    }
}

/// Goes on `accepting` for `delay`, since callers learn only gradually that a replica is going,
/// and then waits for the calls in flight.
pub(crate) async fn drain(delay: Duration, accepting: JoinHandle<()>, connections: &Connections) {
    tracing::info!(?delay, "shutting down");
    connections.start_draining();
    sleep(delay).await;
    accepting.abort();
    _ = accepting.await;
    let quiet = async {
        while !connections.all_idle_for(QUIET_PERIOD) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    if timeout(LONGEST_DRAIN, quiet).await.is_err() {
        tracing::warn!("gave up waiting for connections to finish");
    }
}
