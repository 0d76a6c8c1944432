//! What an audit found: one finding for each owner and webhook.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::{Value, json};

use super::owners::{Lineage, Named};
use crate::console::{BOLD, DIM, RED, YELLOW, counted, printable};
use crate::shared::policy::{Exception, Until};
use crate::simulate::Webhooks;

/// When a stored object next meets a webhook.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Moment {
    Update,
    /// Its controller makes a new Pod.
    Replacement,
}

/// What one call showed.
pub(super) enum Outcome {
    Breaks,
    Blocked(Moment),
    /// There is no verdict.
    Unchecked,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    breaks_rule: bool,
    blocked_at: BTreeSet<Moment>,
    /// The kind whose fields `reasons` name.
    reasons_kind: Option<String>,
    /// Those of the first refusal.
    reasons: Vec<String>,
    /// Why the first call with no verdict had none.
    unchecked: Option<Vec<String>>,
    /// When the first of its exceptions ends, if the policy has all that it needs.
    excepted_until: Option<String>,
    /// What an exception would have to name.
    #[serde(skip)]
    to_except: BTreeSet<Named>,
}

#[derive(Default, Serialize)]
struct Sum {
    breaking: usize,
    blocked: usize,
    unchecked: usize,
}

/// What an audit found. It shows as a report for people.
#[derive(Default)]
pub struct Report {
    /// How many were tried.
    pub(super) objects: usize,
    /// By owner and webhook.
    findings: BTreeMap<(Named, String), Finding>,
    /// What could not be listed, and why.
    unread: BTreeMap<String, String>,
}

impl Sum {
    fn add(&mut self, finding: &Finding) {
        self.breaking += usize::from(finding.breaks_rule);
        self.blocked += usize::from(!finding.blocked_at.is_empty());
        self.unchecked += usize::from(finding.unchecked.is_some());
    }
}

impl Report {
    pub(super) fn add(
        &mut self,
        Lineage { top, excepted }: Lineage,
        webhook: &str,
        outcome: Outcome,
        kind: &str,
        reasons: Vec<String>,
    ) {
        let finding = self.findings.entry((top, webhook.into())).or_default();
        match outcome {
            Outcome::Breaks => finding.breaks_rule = true,
            Outcome::Blocked(moment) => _ = finding.blocked_at.insert(moment),
            Outcome::Unchecked => {
                finding.unchecked.get_or_insert(reasons);
                return;
            }
        }
        finding.to_except.insert(excepted);
        if finding.reasons_kind.is_none() {
            (finding.reasons_kind, finding.reasons) = (Some(kind.into()), reasons);
        }
    }

    pub(super) fn add_unread(&mut self, what: String, error: &anyhow::Error) {
        self.unread.insert(what, format!("{error:#}"));
    }

    /// Whether every kind was listed, and every call had a verdict.
    pub fn is_complete(&self) -> bool {
        self.unread.is_empty() && self.total().unchecked == 0
    }

    /// Whether nothing was found.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    fn total(&self) -> Sum {
        let mut sum = Sum::default();
        self.findings.values().for_each(|it| sum.add(it));
        sum
    }

    /// By namespace and webhook.
    fn sums(&self) -> BTreeMap<(Option<&str>, &str), Sum> {
        let mut sums = BTreeMap::<_, Sum>::new();
        for ((owner, webhook), finding) in &self.findings {
            let key = (owner.namespace.as_deref(), webhook.as_str());
            sums.entry(key).or_default().add(finding);
        }
        sums
    }

    /// The same, for scripts.
    pub fn as_json(&self) -> Value {
        let joined = |mut first: Value, second: Value| {
            if let (Some(first), Value::Object(second)) = (first.as_object_mut(), second) {
                first.extend(second);
            }
            first
        };
        let findings = self.findings.iter().map(|((owner, webhook), finding)| {
            joined(
                joined(json!(owner), json!({"webhook": webhook})),
                json!(finding),
            )
        });
        let sums = self.sums().into_iter().map(|((namespace, webhook), sum)| {
            joined(
                json!({"namespace": namespace, "webhook": webhook}),
                json!(sum),
            )
        });
        let unread = (self.unread.iter()).map(|(what, why)| json!({"what": what, "reason": why}));
        json!({
            "findings": Vec::from_iter(findings),
            "sums": Vec::from_iter(sums),
            "unread": Vec::from_iter(unread),
            "summary": joined(json!({"objects": self.objects}), json!(self.total())),
        })
    }

    /// Notes which findings the policy `in_force` has exceptions for.
    pub(super) fn note_exceptions(&mut self, in_force: &Webhooks) {
        let now = SystemTime::now();
        for ((_, webhook), finding) in &mut self.findings {
            let existing: Vec<&Exception> = (in_force.blueprint.registrations.iter())
                .filter(|it| it.webhook.name == *webhook)
                .filter_map(|it| in_force.policy.treatments.get(&it.path))
                .flat_map(|it| &it.exceptions)
                .filter(|it| now < it.until.end)
                .collect();
            let mut ends = Vec::new();
            finding.to_except.retain(|named| {
                let covering = existing.iter().filter(|it| covers(it, named));
                let end = covering.map(|it| &it.until).max_by_key(|it| it.end);
                ends.extend(end);
                end.is_none()
            });
            let first = ends.into_iter().min_by_key(|it| it.end);
            finding.excepted_until = first
                .filter(|_| finding.to_except.is_empty())
                .map(Until::to_string);
        }
    }

    /// A policy file's `exceptions` for all that is refused, and has none yet.
    pub fn exceptions(&self, until: &Until) -> Vec<Value> {
        let mut exceptions = Vec::new();
        for ((_, webhook), finding) in &self.findings {
            for named in &finding.to_except {
                let mut exception = json!({
                    "webhook": webhook,
                    "namespace": named.namespace,
                    "kind": named.kind,
                    "name": named.name,
                    "until": until.to_string(),
                    "reason": "found by kb-rs audit",
                });
                if let Some(fields) = exception.as_object_mut() {
                    fields.retain(|_, value| !value.is_null());
                }
                exceptions.push(exception);
            }
        }
        exceptions
    }

    fn write_sums(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![["NAMESPACE", "WEBHOOK", "BREAKING", "BLOCKED"].map(String::from)];
        rows.extend(self.sums().into_iter().map(|((namespace, webhook), sum)| {
            let namespace = printable(namespace.unwrap_or("(none)"));
            [
                namespace,
                webhook.into(),
                sum.breaking.to_string(),
                sum.blocked.to_string(),
            ]
        }));
        let [first, second] =
            [0, 1].map(|it| rows.iter().map(|row| row[it].len()).fold(0, usize::max));
        for [namespace, webhook, breaking, blocked] in &rows {
            writeln!(
                out,
                "{namespace:first$}  {webhook:second$}  {breaking:>8}  {blocked:>7}"
            )?;
        }
        writeln!(out)
    }
}

fn covers(exception: &Exception, named: &Named) -> bool {
    exception.namespace == named.namespace
        && (exception.kind.as_ref()).is_none_or(|it| it.eq_ignore_ascii_case(&named.kind))
        && exception.name.as_ref().is_none_or(|it| *it == named.name)
}

impl Finding {
    fn write(&self, owner: &Named, webhook: &str, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |out: &mut fmt::Formatter<'_>, prefix: &str, reasons: &[String]| {
            (reasons.iter()).try_for_each(|it| writeln!(out, "    {prefix}{}", printable(it)))
        };
        if let Some(kind) = &self.reasons_kind {
            let moments = self.blocked_at.iter().map(|moment| match moment {
                Moment::Update => "update",
                Moment::Replacement => "Pod replacement",
            });
            let breaks = if self.breaks_rule {
                "breaks the rule; "
            } else {
                ""
            };
            let until = self.excepted_until.iter();
            let excepted = String::from_iter(until.map(|day| format!(", excepted until {day}")));
            match &*Vec::from_iter(moments).join(" or ") {
                "" => writeln!(
                    out,
                    "  {webhook}: {YELLOW}{breaks}not blocked{excepted}{YELLOW:#}"
                )?,
                when => writeln!(
                    out,
                    "  {webhook}: {RED}{breaks}blocked at its next {when}{RED:#}"
                )?,
            }
            let prefix = (*kind != owner.kind).then(|| format!("{DIM}its {kind}:{DIM:#} "));
            list(out, &prefix.unwrap_or_default(), &self.reasons)?;
        }
        if let Some(reasons) = &self.unchecked {
            writeln!(out, "  {webhook}: {YELLOW}not checked{YELLOW:#}")?;
            list(out, "", reasons)?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous = None;
        for ((owner, webhook), finding) in &self.findings {
            if previous.replace(owner) != Some(owner) {
                let namespace = owner.namespace.iter().map(|it| format!("{it}/"));
                let title = format!(
                    "{} {}{}",
                    owner.kind,
                    String::from_iter(namespace),
                    owner.name
                );
                writeln!(out, "{BOLD}{}{BOLD:#}", printable(&title))?;
            }
            finding.write(owner, webhook, out)?;
        }
        if !self.is_clean() {
            writeln!(out)?;
            self.write_sums(out)?;
        }
        for (what, why) in &self.unread {
            writeln!(
                out,
                "{RED}Cannot list {}:{RED:#} {}",
                printable(what),
                printable(why)
            )?;
        }
        let Sum {
            breaking,
            blocked,
            unchecked,
        } = self.total();
        write!(
            out,
            "Tried {}. Findings: {breaking} breaking a rule, {blocked} blocked, {unchecked} not checked.",
            counted(self.objects, "object")
        )?;
        if !self.is_complete() {
            write!(out, " {RED}This audit is incomplete.{RED:#}")?;
        }
        Ok(())
    }
}
