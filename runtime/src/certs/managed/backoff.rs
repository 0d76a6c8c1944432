use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(100);
/// Short, because calls fail for as long as a bundle is missing.
const LONGEST: Duration = Duration::from_secs(1);

/// Pauses that double from one failure to the next.
#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    pub(super) fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(SHORTEST, LONGEST);
        self.0
    }
}
