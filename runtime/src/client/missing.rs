//! The reads that no supplied object answered. A verdict that rests on one may be wrong.

use std::collections::BTreeSet;

use serde::Serialize;

/// URL paths, by who asked.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Missing {
    /// Read at start-up, or watched. Any later call may depend on what was kept of these.
    pub(crate) state: BTreeSet<String>,
    /// Read during one call.
    pub(crate) handler: BTreeSet<String>,
}
