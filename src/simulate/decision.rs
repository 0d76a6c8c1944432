//! What happened to one request.

use serde::Serialize;
use serde_json::Value;

use super::diff::Line;
use super::request::Request;
use crate::model::blueprint::Registration;

/// A request that has been through admission.
pub struct Decision<'a> {
    /// The request, with its object as the mutators left it.
    pub(super) request: Request,
    /// What each webhook did, in call order.
    pub(super) steps: Vec<Step<'a>>,
}

/// One webhook's part in a decision.
pub(super) struct Step<'a> {
    pub registration: &'a Registration,
    /// Whether this is a mutator's second call.
    pub is_reinvocation: bool,
    pub outcome: Outcome,
    /// Why, in one line for each reason.
    pub reasons: Vec<String>,
    pub warnings: Vec<String>,
    /// The JSON Patch, and what it changed.
    pub change: Option<(Value, Vec<Line>)>,
}

/// What one webhook made of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Skipped,
    Allowed,
    Patched,
    /// It failed, and its failure policy lets the request through.
    Ignored,
    /// It failed, and its failure policy refuses the request.
    Failed,
    Denied,
    Undetermined,
}

/// What the API server would answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It would go on to store the object.
    Allowed,
    /// That depends on something that was not supplied.
    Undetermined,
    /// It would refuse, whatever is undetermined.
    Denied,
}

impl Outcome {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Skipped | Self::Allowed | Self::Patched | Self::Ignored => Verdict::Allowed,
            Self::Failed | Self::Denied => Verdict::Denied,
            Self::Undetermined => Verdict::Undetermined,
        }
    }
}

impl Decision<'_> {
    /// The answer that the steps add up to.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.steps.iter().map(|step| step.outcome.verdict());
        verdicts.max().unwrap_or(Verdict::Allowed)
    }

    /// The object that would be stored, if there is one.
    pub fn admitted(&self) -> Option<Value> {
        let is_stored = self.verdict() == Verdict::Allowed && !self.request.object().is_null();
        is_stored.then(|| self.request.manifest())
    }

    pub(super) fn is_changed(&self) -> bool {
        self.steps.iter().any(|step| step.change.is_some())
    }
}
