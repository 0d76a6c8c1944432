use std::time::Duration;

use tokio::time::Instant;

/// The longest that the API server waits for any webhook.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

/// When a reply must be on its way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) at: Instant,
    /// How long the caller said that it would wait.
    pub(crate) timeout: Duration,
}

impl Deadline {
    /// For a request that arrived at `start`, with a URL query such as `timeout=10s`.
    pub(crate) fn from_query(query: Option<&str>, start: Instant) -> Self {
        let timeout = form_urlencoded::parse(query.unwrap_or_default().as_bytes())
            .find(|(key, _)| key == "timeout")
            .and_then(|(_, value)| value.parse::<kube::core::Duration>().ok())
            .map(Duration::from)
            .filter(|timeout| !timeout.is_zero())
            .map_or(LONGEST_TIMEOUT, |timeout| timeout.min(LONGEST_TIMEOUT));
        Self::after(timeout, start)
    }

    /// For a caller that waits for `timeout` from `start`.
    pub(super) fn after(timeout: Duration, start: Instant) -> Self {
        // The API server rounds its timeout up, so a reply at the very end would be lost.
        Self {
            at: start + (timeout - margin(timeout)),
            timeout,
        }
    }

    /// When to stop waiting for a task that should have kept this deadline by itself.
    pub(super) fn with_grace(self) -> Instant {
        self.at + margin(self.timeout) / 4
    }
}

fn margin(timeout: Duration) -> Duration {
    (timeout / 10).min(Duration::from_millis(500))
}
