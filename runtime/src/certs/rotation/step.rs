//! The change to the Secret that is due, and making it.
//!
//! A CA is introduced (trusted, but not signing), promoted once API servers have seen it, and
//! retired once the last certificate that it signed has expired.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::jiff::Timestamp;

use super::Lifetimes;
use super::authority::Authority;
use super::contents::Contents;
use crate::certs::certificate::Certificate;

/// One change to the Secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RotationStep {
    Introduce,
    Promote,
    Renew,
    Retire,
}

/// All that a decision rests on, apart from the Secret.
pub(super) struct Situation<'a> {
    pub(super) now: Timestamp,
    pub(super) dns_name: &'a str,
    pub(super) lifetimes: Lifetimes,
    /// How long this replica has seen the Secret hold its present bundle.
    pub(super) bundle_age: Duration,
    /// How long it has seen every existing target carry that bundle, if they all do.
    pub(super) carried_for: Option<Duration>,
}

pub(super) fn decide(contents: &Contents, situation: &Situation<'_>) -> Option<RotationStep> {
    let Situation { now, lifetimes, .. } = *situation;
    if contents.successor.is_some() && may_promote(contents, situation) {
        return Some(RotationStep::Promote);
    }
    let Some(signer) = contents.signer.as_ref().map(Authority::certificate) else {
        return contents
            .successor
            .is_none()
            .then_some(RotationStep::Introduce);
    };
    if needs_renewal(contents, signer, situation) {
        Some(RotationStep::Renew)
    } else if contents.successor.is_none()
        && (signer.is_ageing(now) || signer.lasts_longer_than(lifetimes.authority))
    {
        Some(RotationStep::Introduce)
    } else {
        (contents.retire_at)
            .is_some_and(|time| time <= now)
            .then_some(RotationStep::Retire)
    }
}

fn may_promote(contents: &Contents, situation: &Situation<'_>) -> bool {
    let lifetimes = situation.lifetimes;
    if contents.signer.is_some() {
        return situation.carried_for >= Some(lifetimes.settling());
    }
    let calls_may_be_succeeding = (contents.trusted.iter())
        .any(|ca| ca.is_valid_at(situation.now) && !contents.has_key_of(ca));
    if calls_may_be_succeeding {
        return situation.carried_for >= Some(lifetimes.hurried_settling());
    }
    // There is nothing to break, so one target that cannot be patched must not hold up the rest.
    situation.carried_for.is_some() || situation.bundle_age >= lifetimes.hurried_settling()
}

fn needs_renewal(contents: &Contents, signer: &Certificate, situation: &Situation<'_>) -> bool {
    contents
        .serving_for(situation.dns_name)
        .is_none_or(|serving| {
            let leaf = &serving.certificate;
            (leaf.is_ageing(situation.now) && leaf.not_after < signer.not_after)
                || leaf.lasts_longer_than(situation.lifetimes.serving)
        })
}

impl RotationStep {
    /// `in_use` are the CAs known from elsewhere, which stand in for those of a damaged Secret.
    pub(super) fn apply(
        self,
        contents: &mut Contents,
        situation: &Situation<'_>,
        in_use: impl Iterator<Item = Certificate>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Introduce => introduce(contents, situation, in_use),
            Self::Promote => promote(contents, situation),
            Self::Renew => renew(contents, situation),
            Self::Retire => {
                retire(contents);
                Ok(())
            }
        }
    }

    pub(crate) fn in_past_tense(self) -> &'static str {
        match self {
            Self::Introduce => "added a new CA to the bundle",
            Self::Promote => "issued the first certificate from the new CA",
            Self::Renew => "renewed the certificate",
            Self::Retire => "dropped the old CA from the bundle",
        }
    }
}

fn introduce(
    contents: &mut Contents,
    situation: &Situation<'_>,
    in_use: impl Iterator<Item = Certificate>,
) -> anyhow::Result<()> {
    if contents.signer.is_none() {
        for ca in in_use {
            if !contents.trusted.contains(&ca) {
                contents.trusted.push(ca);
            }
        }
    }
    let earliest = situation.now - situation.lifetimes.skew();
    contents.trusted.retain(|ca| ca.not_after >= earliest);
    let successor = Authority::generate(situation.now, situation.lifetimes.authority)?;
    contents.trusted.push(successor.certificate().clone());
    contents.successor = Some(successor);
    Ok(())
}

fn promote(contents: &mut Contents, situation: &Situation<'_>) -> anyhow::Result<()> {
    let Situation { now, lifetimes, .. } = *situation;
    let last_served = match (&contents.serving, &contents.signer) {
        (Some(serving), _) => serving.certificate.not_after,
        (None, Some(_)) => now + lifetimes.serving,
        (None, None) => now + lifetimes.grace(),
    };
    if contents.trusted.len() > 1 {
        let retire_at = last_served.saturating_add(lifetimes.skew())?;
        contents.retire_at = contents.retire_at.max(Some(retire_at));
    }
    contents.signer = contents.successor.take();
    renew(contents, situation)
}

fn renew(contents: &mut Contents, situation: &Situation<'_>) -> anyhow::Result<()> {
    let mut dns_names = vec![situation.dns_name.to_owned()];
    // While a Service is renamed, replicas with each name share the Secret and would take turns.
    if let (Some(serving), None) = (&contents.serving, contents.serving_for(situation.dns_name)) {
        dns_names.extend(serving.certificate.dns_names());
    }
    let signer = contents.signer.as_ref().context("no CA to sign with")?;
    contents.serving = Some(signer.issue(dns_names, situation.now, situation.lifetimes.serving)?);
    Ok(())
}

fn retire(contents: &mut Contents) {
    let mut trusted = std::mem::take(&mut contents.trusted);
    trusted.retain(|ca| contents.has_key_of(ca));
    contents.trusted = trusted;
    contents.retire_at = None;
}
