//! The parts of the HTTPS server: limits, probes, metrics and draining.

mod body;
mod connections;
#[cfg(feature = "conversion")]
mod conversion;
mod decisions;
mod endpoints;
mod https;
mod listen;
mod liveness;
mod metrics;
mod probes;
mod registered;
mod shutdown;
mod tls;

pub(crate) use self::connections::Connections;
pub(crate) use self::endpoints::Endpoints;
pub(crate) use self::https::accept;
pub(crate) use self::listen::{BindAddress, bind};
pub(crate) use self::liveness::Liveness;
pub(crate) use self::metrics::{DroppedLines, Metrics};
pub(crate) use self::probes::{Health, Probe};
pub(crate) use self::registered::RegisteredPaths;
pub(crate) use self::shutdown::{Signals, drain};
pub(crate) use self::tls::acceptor;
