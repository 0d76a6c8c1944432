mod builds;
mod bundles;
mod cpu;
mod custom;
mod latency;
mod offline;
mod tools;

use crate::workshop::Workshop;

type Suite = fn(&Workshop) -> anyhow::Result<()>;

/// `server` is last so that a whole run also ends with its summary.
pub const SUITES: [(&str, Suite); 7] = [
    ("tools", tools::run),
    ("builds", builds::run),
    ("try", offline::run),
    ("custom", custom::run),
    ("bundles", bundles::run),
    ("latency", latency::run),
    ("server", cpu::run),
];
