mod builds;
mod cpu;
mod custom;
mod latency;
mod offline;
mod tools;

use crate::workshop::Workshop;

type Suite = fn(&Workshop) -> anyhow::Result<()>;

/// `server` is last so that a whole run also ends with its summary.
pub const SUITES: [(&str, Suite); 6] = [
    ("tools", tools::run),
    ("builds", builds::run),
    ("try", offline::run),
    ("custom", custom::run),
    ("latency", latency::run),
    ("server", cpu::run),
];
