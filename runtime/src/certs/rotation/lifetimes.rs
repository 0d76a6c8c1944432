use std::time::Duration;

use anyhow::ensure;

/// Certificates count in whole seconds, which leaves a shorter one no time to be renewed in.
const SHORTEST: Duration = Duration::from_secs(3);
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

/// How long certificates last, and the margins that follow from that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lifetimes {
    pub(super) serving: Duration,
    pub(super) authority: Duration,
}

impl Lifetimes {
    pub(crate) fn new(serving: Duration, authority: Duration) -> anyhow::Result<Self> {
        ensure!(serving >= SHORTEST, "--cert-lifetime must be at least 3s");
        ensure!(
            authority <= LONGEST,
            "--ca-lifetime must be at most 100 years"
        );
        ensure!(
            authority / 2 >= serving,
            "--ca-lifetime must be at least twice --cert-lifetime"
        );
        Ok(Self { serving, authority })
    }

    /// How long API servers get to see a new CA while the old one still works.
    pub(super) fn settling(self) -> Duration {
        (self.serving / 6).min(Duration::from_mins(10))
    }

    /// The same once the old CA's key is lost, when new replicas are waiting to become ready.
    pub(super) fn hurried_settling(self) -> Duration {
        self.settling().min(Duration::from_secs(5))
    }

    /// How long a CA stays trusted after the Secret was emptied. It is short because emptying the
    /// Secret is also how a leaked key is revoked.
    pub(super) fn grace(self) -> Duration {
        self.serving.min(Duration::from_hours(1))
    }

    /// How far clocks may disagree about whether a certificate has expired.
    pub(super) fn skew(self) -> Duration {
        (self.serving / 3).min(Duration::from_hours(1))
    }

    /// How often to look at the clock when nothing else happens.
    pub(crate) fn tick(self) -> Duration {
        (self.serving / 24).min(Duration::from_mins(1))
    }
}
