//! What one replica remembers from one look at the cluster to the next.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::Lifetimes;
use super::contents::Contents;
use super::step::{self, RotationStep, Situation};
use crate::certs::certificate::Certificate;

/// What a replica saw of the targets, and when.
pub(crate) struct Sighting {
    /// Decides what has expired.
    pub(crate) now: Timestamp,
    /// Times the waits, so that no other replica's clock, or a jump in this one, can cut them short.
    pub(crate) uptime: Duration,
    /// The `caBundle` of everything that calls this Service.
    pub(crate) bundles: Vec<Vec<u8>>,
    /// False if a target could not be read.
    pub(crate) is_complete: bool,
}

pub(crate) struct Replica {
    dns_name: String,
    lifetimes: Lifetimes,
    /// The last bundle seen in the Secret.
    bundle: String,
    bundle_since: Duration,
    carried_since: Option<Duration>,
}

impl Replica {
    pub(crate) fn new(dns_name: String, lifetimes: Lifetimes) -> Self {
        Self {
            dns_name,
            lifetimes,
            bundle: String::new(),
            bundle_since: Duration::ZERO,
            carried_since: None,
        }
    }

    /// The step that is due, if one is, and what the Secret would then hold.
    pub(crate) fn propose(
        &mut self,
        contents: &Contents,
        sighting: &Sighting,
    ) -> anyhow::Result<Option<(RotationStep, Contents)>> {
        self.remember(contents.bundle(), sighting);
        let situation = Situation {
            now: sighting.now,
            dns_name: &self.dns_name,
            lifetimes: self.lifetimes,
            bundle_age: sighting.uptime - self.bundle_since,
            carried_for: self.carried_since.map(|since| sighting.uptime - since),
        };
        let Some(step) = step::decide(contents, &situation) else {
            return Ok(None);
        };
        let in_use = (sighting.bundles.iter().map(Vec::as_slice))
            .chain([self.bundle.as_bytes()])
            .flat_map(Certificate::all_in);
        let mut next = contents.clone();
        step.apply(&mut next, &situation, in_use)?;
        Ok(Some((step, next)))
    }

    fn remember(&mut self, bundle: String, sighting: &Sighting) {
        if !bundle.is_empty() && bundle != self.bundle {
            self.bundle = bundle;
            self.bundle_since = sighting.uptime;
            self.carried_since = None;
        }
        let is_carried = sighting.is_complete
            && (sighting.bundles.iter()).all(|carried| carried == self.bundle.as_bytes());
        self.carried_since = is_carried.then(|| self.carried_since.unwrap_or(sighting.uptime));
    }
}
