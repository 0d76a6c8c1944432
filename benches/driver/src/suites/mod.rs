mod cpu;
mod latency;

use crate::workshop::Workshop;

type Suite = fn(&Workshop) -> anyhow::Result<()>;

/// `server` is last so that a whole run also ends with its summary.
pub const SUITES: [(&str, Suite); 2] = [("latency", latency::run), ("server", cpu::run)];
