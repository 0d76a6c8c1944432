//! Whether the policy in the cluster is good, and which of its exceptions are running out.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::Check;
use crate::console::counted;
use crate::shared::policy::{Exception, Mode, Policy};

const NOTICE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub(super) fn checks(policy: Result<Policy>, now: SystemTime) -> Vec<Check> {
    let policy = match policy {
        Ok(policy) => policy,
        Err(error) => {
            let fix = "correct it soon: running replicas keep their last good policy, but new ones do not become ready";
            return vec![Check::problem("policy", format!("{error:#}"), fix)];
        }
    };
    let relaxed = policy
        .treatments
        .values()
        .filter(|it| it.mode != Mode::Enforce)
        .count();
    let mut exceptions: Vec<_> = policy
        .treatments
        .values()
        .flat_map(|it| &it.exceptions)
        .collect();
    exceptions.sort_by_key(|it| (it.until.end, it.to_string()));
    let summary = format!(
        "{} relaxed, and {}",
        counted(relaxed, "webhook"),
        counted(exceptions.len(), "exception")
    );
    let ending = exceptions
        .into_iter()
        .filter(|it| it.until.end < now + NOTICE)
        .map(|exception| {
            let Exception {
                webhook,
                until,
                reason,
                ..
            } = exception;
            if until.end <= now {
                let finding = format!(
                    "{exception} is no longer excepted from {webhook}, since {until} ({reason})"
                );
                Check::problem(
                    "exception",
                    finding,
                    "remove the exception, or set a later `until`",
                )
            } else {
                Check::fine(
                    "exception",
                    format!("{exception} is excepted from {webhook} only until {until} ({reason})"),
                )
            }
        });
    [Check::fine("policy", summary)]
        .into_iter()
        .chain(ending)
        .collect()
}
