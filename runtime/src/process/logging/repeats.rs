//! The rate limit on any line that repeats.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

pub(super) const PERIOD: Duration = Duration::from_secs(10);
const LINES_PER_PERIOD: u32 = 100;

/// Drops a line that has been logged too often in this period. Two lines are the same if one
/// statement logs them, with the same `webhook` and `outcome`, so a noisy webhook hides no other.
pub(super) struct RepeatLimit {
    period: Mutex<Period>,
    dropped: Counter,
}

struct Period {
    start: Instant,
    counts: HashMap<u64, u32>,
}

impl Period {
    fn new() -> Self {
        Self {
            start: Instant::now(),
            counts: HashMap::new(),
        }
    }
}

impl RepeatLimit {
    pub(super) fn new(dropped: Counter) -> Self {
        Self {
            period: Mutex::new(Period::new()),
            dropped,
        }
    }
}

impl<S: Subscriber> Layer<S> for RepeatLimit {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        if !is_limited(event.metadata()) {
            return true;
        }
        let mut identity = Identity(DefaultHasher::new());
        event.metadata().callsite().hash(&mut identity.0);
        event.record(&mut identity);

        let mut period = self.period.lock().expect("no holder panics");
        if period.start.elapsed() >= PERIOD {
            *period = Period::new();
        }
        let count = period.counts.entry(identity.0.finish()).or_default();
        if *count == LINES_PER_PERIOD {
            self.dropped.inc();
            return false;
        }
        *count += 1;
        true
    }
}

/// A project's own `info` lines may be a record that it relies on, and `debug` ones were asked for.
fn is_limited(line: &Metadata<'_>) -> bool {
    let is_ours = line.target().starts_with(env!("CARGO_CRATE_NAME"));
    *line.level() <= if is_ours { Level::INFO } else { Level::WARN }
}

struct Identity(DefaultHasher);

impl Visit for Identity {
    fn record_str(&mut self, field: &Field, value: &str) {
        if matches!(field.name(), "webhook" | "outcome") {
            value.hash(&mut self.0);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
