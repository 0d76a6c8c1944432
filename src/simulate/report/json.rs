//! One finding, for a script.

use serde::Serialize;
use serde_json::Value;

use super::ci::Problem;
use super::{Detail, as_case};
use crate::model::webhook::Phase;
use crate::simulate::decision::{Decision, Finding, Ruling, Subject, Verdict};

#[derive(Serialize)]
struct Item<'a> {
    source: &'a str,
    #[serde(flatten)]
    own: Part<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem>,
    object: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    creates: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    #[serde(flatten)]
    subject: &'a Subject,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasons: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
    webhooks: Vec<Webhook<'a>>,
}

#[derive(Serialize)]
struct Webhook<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    phase: Phase,
    reinvoked: bool,
    outcome: Ruling,
    reasons: &'a [String],
    warnings: &'a [String],
    patch: Option<&'a json_patch::Patch>,
}

/// `finding` as an item of `-o json`'s `objects`.
pub fn as_json(finding: &Finding, detail: Detail) -> impl Serialize {
    let descendants = finding.descendants.iter();
    Item {
        source: finding.source(),
        problems: as_case(finding, false).problems,
        own: Part {
            verdict: finding.verdict(),
            ..part(&finding.decision, detail)
        },
        object: finding.admitted(),
        creates: descendants.map(|it| part(it, detail)).collect(),
    }
}

fn part<'a>(decision: &'a Decision, detail: Detail) -> Part<'a> {
    let calls = decision.calls.iter();
    let webhooks = calls
        .filter(|call| call.ruling != Ruling::Skipped || detail == Detail::Everything)
        .map(|call| Webhook {
            name: &call.registration.webhook.name,
            phase: call.registration.phase,
            reinvoked: call.is_reinvocation,
            outcome: call.ruling,
            reasons: &call.reasons,
            warnings: &call.warnings,
            patch: call.edit.as_ref().map(|edit| &edit.patch),
        });
    Part {
        subject: &decision.subject,
        verdict: decision.verdict(),
        reasons: decision.faults.iter().map(ToString::to_string).collect(),
        note: decision.note.as_deref(),
        webhooks: webhooks.collect(),
    }
}
