use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(100);

/// Pauses that double from one failure to the next.
pub(crate) struct Backoff {
    last: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) fn up_to(longest: Duration) -> Self {
        let last = Duration::ZERO;
        Self { last, longest }
    }

    pub(crate) fn next_pause(&mut self) -> Duration {
        self.last = (self.last * 2).clamp(SHORTEST, self.longest);
        self.last
    }

    pub(crate) fn reset(&mut self) {
        self.last = Duration::ZERO;
    }
}
