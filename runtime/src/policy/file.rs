//! Follows the policy file as it changes.
//!
//! It is polled: change notifications miss the symlink swaps by which the kubelet updates a
//! mounted ConfigMap.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use prometheus_client::metrics::gauge::Gauge;

use super::PolicyStore;
use crate::readiness::{Readiness, ReadinessHold};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

struct Follower {
    path: PathBuf,
    store: Arc<PolicyStore>,
    is_bad: Gauge,
    /// A replica that has never had a good policy would apply another than its fellows.
    until_first: Option<ReadinessHold>,
    /// The text that was last acted on, or why there was none.
    handled: Option<Result<String, ErrorKind>>,
}

/// Keeps `store` in step with the file at `path`. `is_bad` is 1 while the file cannot be used.
pub(crate) fn follow(
    path: PathBuf,
    store: Arc<PolicyStore>,
    readiness: &Readiness,
    is_bad: Gauge,
) -> io::Result<()> {
    let mut follower = Follower {
        until_first: Some(readiness.hold("the policy file cannot be used; the log says why")),
        handled: None,
        path,
        store,
        is_bad,
    };
    let mut seen = follower.read();
    follower.handle(&seen);
    let poll_forever = move || loop {
        thread::sleep(POLL_INTERVAL);
        let previous = std::mem::replace(&mut seen, follower.read());
        // A file that is being written in place is empty for a moment, and that is a valid policy.
        if seen == previous {
            follower.handle(&seen);
        }
    };
    thread::Builder::new()
        .name("policy".into())
        .spawn(poll_forever)
        .map(drop)
}

impl Follower {
    fn read(&self) -> Result<String, ErrorKind> {
        fs::read_to_string(&self.path).map_err(|error| error.kind())
    }

    fn handle(&mut self, seen: &Result<String, ErrorKind>) {
        if self.handled.as_ref() == Some(seen) {
            return;
        }
        let file = self.path.display();
        let loaded = match seen {
            Ok(text) => self
                .store
                .load(text)
                .map_err(|mistake| format!("{file}:{mistake}")),
            Err(kind) => Err(format!("cannot read {file}: {kind}")),
        };
        self.is_bad.set(loaded.is_err().into());
        match loaded {
            Ok(()) => {
                if self.handled.is_some() {
                    tracing::info!(%file, "applied the changed policy");
                }
                self.until_first = None;
            }
            Err(reason) if self.until_first.is_some() => {
                tracing::error!(reason, "waiting for a good policy")
            }
            Err(reason) => tracing::error!(reason, "keeping the last good policy"),
        }
        self.handled = Some(seen.clone());
    }
}
