//! What a case expects, and how an outcome differs from it.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::input::{self, Object};
use crate::shared::policy::{self, Governed};
use crate::simulate::{Outcome, Part, Verdict};

/// A list of texts, which may be written as one text.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(from = "OneOrMany")]
pub(super) struct Texts(pub Vec<String>);

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "this is not text; write a text or a list of texts"
)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl From<OneOrMany> for Texts {
    fn from(written: OneOrMany) -> Self {
        match written {
            OneOrMany::One(text) => Self(vec![text]),
            OneOrMany::Many(texts) => Self(texts),
        }
    }
}

impl Texts {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether each is part of what was `said`.
    fn are_in<'a>(&self, said: impl Iterator<Item = &'a String>) -> bool {
        let said = Vec::from_iter(said.map(String::as_str)).join("\n");
        self.0.iter().all(|text| said.contains(text))
    }
}

/// A case's `expect`. What it leaves out is not checked.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) allowed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) denied: Option<BTreeMap<String, Texts>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) invalid: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) warned: Option<BTreeMap<String, Texts>>,
    #[serde(skip_serializing_if = "Texts::is_empty")]
    pub(super) called: Texts,
    #[serde(skip_serializing_if = "Texts::is_empty")]
    pub(super) not_called: Texts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) changed: Option<bool>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) fields: Map<String, Value>,
}

/// One way in which an outcome is not what was expected.
pub struct Mismatch {
    /// The path of the expectation in its case.
    pub field: String,
    /// What the case says.
    pub expected: String,
    /// What happened, in one or more lines.
    pub got: Vec<String>,
}

/// The path of the handler of the webhook that a case calls `name`.
pub(super) fn handler_of<'a>(name: &str, webhooks: &'a [Governed]) -> Result<&'a str> {
    let found = policy::find(name, webhooks).map_err(|mistake| anyhow!(mistake))?;
    Ok(found.path)
}

/// `lines` without those that came before. A workload's Pod repeats much of what it got itself.
pub(super) fn distinct(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    Vec::from_iter(lines.into_iter().filter(|it| seen.insert(it.clone())))
}

fn or_else(lines: Vec<String>, otherwise: &str) -> Vec<String> {
    if lines.is_empty() {
        vec![otherwise.into()]
    } else {
        lines
    }
}

fn told(lead: &str, part: &Part, texts: &[String]) -> Vec<String> {
    Vec::from_iter(texts.iter().map(|it| format!("{lead} {}: {it}", part.name)))
}

fn describe_verdict(outcome: &Outcome) -> Vec<String> {
    let denials = outcome.parts.iter().filter(|part| part.denies);
    let denials = denials.flat_map(|it| told("denied by", it, &or_else(it.reasons.clone(), "")));
    let objections = outcome.objections.iter().map(|it| format!("invalid: {it}"));
    or_else(distinct(denials.chain(objections)), "allowed")
}

fn describe_warnings(outcome: &Outcome) -> Vec<String> {
    let parts = outcome.parts.iter();
    let warnings = parts.flat_map(|part| told("warned by", part, &part.warnings));
    or_else(distinct(warnings), "no warnings")
}

impl Expectation {
    /// Refuses one that expects neither a verdict nor a call, or that nothing could meet.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.allowed != Some(false),
            "`allowed: false` gives no reason; write `denied: {{WEBHOOK: REASON}}`"
        );
        ensure!(
            self.denied.as_ref().is_none_or(|it| !it.is_empty()),
            "`denied` names no webhook; write `denied: {{WEBHOOK: REASON}}`"
        );
        let verdicts = [
            self.allowed.is_some(),
            self.denied.is_some(),
            self.invalid.is_some(),
        ];
        let verdicts = verdicts.into_iter().filter(|is_given| *is_given).count();
        ensure!(
            verdicts == 1 || (verdicts == 0 && !self.called.is_empty()),
            "this needs one verdict; write one of `allowed`, `denied` and `invalid`"
        );
        ensure!(
            self.allowed.is_some() || (self.changed.is_none() && self.fields.is_empty()),
            "a refused object is not stored; `changed` and `fields` need `allowed: true`"
        );
        Ok(())
    }

    /// Each webhook that it names, after the key that names it.
    pub(super) fn webhooks(&self) -> impl Iterator<Item = (&str, &String)> {
        let maps = [("denied", &self.denied), ("warned", &self.warned)].into_iter();
        let lists = [("called", &self.called), ("notCalled", &self.not_called)].into_iter();
        maps.flat_map(|(key, map)| map.iter().flatten().map(move |(name, _)| (key, name)))
            .chain(lists.flat_map(|(key, list)| list.0.iter().map(move |name| (key, name))))
    }

    /// The verdict, in words.
    pub(super) fn verdict(&self) -> String {
        let denials = self.denied.iter().flatten();
        let denials = denials.map(|(name, texts)| format!("denied by {name}: {:?}", texts.0));
        let objection = self.invalid.iter().map(|it| format!("invalid: {:?}", it.0));
        or_else(denials.chain(objection).collect(), "allowed").join(", and ")
    }

    /// How `outcome`, in which no webhook broke down, differs.
    pub(super) fn compare(&self, outcome: &Outcome, webhooks: &[Governed]) -> Vec<Mismatch> {
        let parts_of = |name: &str| {
            let path = handler_of(name, webhooks).ok();
            Vec::from_iter(outcome.parts.iter().filter(|it| Some(&*it.path) == path))
        };
        let mut found = Vec::new();
        let mut differ = |field: &str, expected: String, got| {
            found.push(Mismatch {
                field: format!("expect.{field}"),
                expected,
                got,
            });
        };

        let (key, is_met) = match (&self.denied, &self.invalid) {
            (Some(denied), _) => {
                let is_met = denied.iter().all(|(name, texts)| {
                    let mut parts = parts_of(name);
                    parts.retain(|part| part.denies);
                    !parts.is_empty() && texts.are_in(parts.iter().flat_map(|it| &it.reasons))
                });
                ("denied", is_met)
            }
            (_, Some(texts)) => {
                let is_invalid = outcome.verdict == Verdict::Invalid;
                (
                    "invalid",
                    is_invalid && texts.are_in(outcome.objections.iter()),
                )
            }
            _ if self.allowed.is_none() => ("called", true),
            _ => ("allowed", outcome.verdict == Verdict::Allowed),
        };
        if !is_met {
            differ(key, self.verdict(), describe_verdict(outcome));
        }

        let has_warnings = outcome.parts.iter().any(|it| !it.warnings.is_empty());
        if has_warnings && self.warned.as_ref().is_some_and(BTreeMap::is_empty) {
            differ("warned", "no warnings".into(), describe_warnings(outcome));
        }
        for (name, texts) in self.warned.iter().flatten() {
            let parts = parts_of(name);
            let warnings = || parts.iter().flat_map(|part| &part.warnings);
            if warnings().next().is_none() || !texts.are_in(warnings()) {
                let expected = format!("warned by {name}: {:?}", texts.0);
                differ(
                    &format!("warned[{name}]"),
                    expected,
                    describe_warnings(outcome),
                );
            }
        }

        for name in &self.called.0 {
            let parts = parts_of(name);
            if !parts.iter().any(|part| part.is_called) {
                let reasons = parts.iter().flat_map(|part| &part.reasons);
                let got = distinct(reasons.map(|reason| format!("not called: {reason}")));
                differ(
                    "called",
                    format!("{name} is called"),
                    or_else(got, "not called"),
                );
            }
        }
        for name in &self.not_called.0 {
            if parts_of(name).iter().any(|part| part.is_called) {
                differ(
                    "notCalled",
                    format!("{name} is not called"),
                    vec!["called".into()],
                );
            }
        }

        if outcome.verdict == Verdict::Allowed {
            found.extend(self.compare_object(outcome.mutation.as_ref()));
        }
        found
    }

    fn compare_object(&self, mutation: Option<&(Value, Value)>) -> Vec<Mismatch> {
        let mut found = Vec::new();
        let is_changed = mutation.is_some_and(|(before, after)| before != after);
        if self.changed == Some(!is_changed) {
            let word = |is_changed| if is_changed { "changed" } else { "not changed" };
            let paths = mutation.map(|(before, after)| super::record::changes(before, after));
            let paths = paths.unwrap_or_default().into_iter();
            found.push(Mismatch {
                field: "expect.changed".into(),
                expected: word(!is_changed).into(),
                got: or_else(
                    paths.map(|(it, _)| format!("{it} is changed")).collect(),
                    word(is_changed),
                ),
            });
        }
        let object = mutation
            .filter(|_| !self.fields.is_empty())
            .and_then(|(_, after)| input::from_text("", &after.to_string()).ok()?.pop());
        for (path, expected) in &self.fields {
            let got = object.as_ref().map(|it| it.get(path).unwrap_or_default());
            if got.as_ref() != Some(expected) {
                let is_secret =
                    |it: &Object| it.is("", "Secret") && !path.starts_with("metadata.labels");
                let show = |value: &Value| match value {
                    Value::Null => format!("{path} is not set"),
                    _ if object.as_ref().is_some_and(is_secret) => format!("{path}: (hidden)"),
                    _ => format!("{path}: {value}"),
                };
                found.push(Mismatch {
                    field: format!("expect.fields[{path}]"),
                    expected: show(expected),
                    got: vec![
                        got.as_ref()
                            .map_or_else(|| "no object is stored".into(), show),
                    ],
                });
            }
        }
        found
    }
}
