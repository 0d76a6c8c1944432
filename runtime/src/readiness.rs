//! Whether this replica should be sent calls.

use std::collections::BTreeMap;

use tokio::sync::watch;

/// The reasons not to be ready, each with how many holds give it.
type Reasons = BTreeMap<String, usize>;

/// Ready whenever no [`ReadinessHold`] is alive. Clones share their holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readiness(watch::Sender<Reasons>);

impl Readiness {
    pub(crate) fn hold(&self, reason: impl Into<String>) -> ReadinessHold {
        let reason = reason.into();
        self.0
            .send_modify(|reasons| *reasons.entry(reason.clone()).or_default() += 1);
        ReadinessHold {
            readiness: self.clone(),
            reason,
        }
    }

    /// Why it is not ready, or `None` if it is.
    pub(crate) fn obstacles(&self) -> Option<String> {
        let reasons: Vec<_> = self.0.borrow().keys().cloned().collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    pub(crate) async fn wait(&self) {
        // This fails only when every sender is gone, and `self` is one.
        _ = self.0.subscribe().wait_for(Reasons::is_empty).await;
    }
}

/// Keeps `/readyz` failing until it is dropped.
#[derive(Debug)]
#[must_use = "readiness is held back only while this is alive"]
pub struct ReadinessHold {
    readiness: Readiness,
    reason: String,
}

impl Drop for ReadinessHold {
    fn drop(&mut self) {
        self.readiness
            .0
            .send_modify(|reasons| match reasons.get_mut(&self.reason) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = reasons.remove(&self.reason),
            });
    }
}
