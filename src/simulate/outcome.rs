//! A finding as plain facts, for a test to compare with what it expects.

use serde_json::Value;

use super::decision::{Call, Finding, Given, Ruling, Verdict};

/// How the runtime starts the warning that stands for a failure, for a webhook that only warns.
const FAILURE_AS_WARNING: &str = "not checked: ";

/// What came of one object, and of what its controllers would create.
pub struct Outcome {
    /// The answer for the object, or for its Pods if that is worse.
    pub verdict: Verdict,
    /// Why Kubernetes itself refuses.
    pub objections: Vec<String>,
    /// Each webhook that failed, whatever its failure policy, or whose answer is undetermined.
    pub breakdowns: Vec<String>,
    /// What each webhook did, in call order. A webhook may have several parts.
    pub parts: Vec<Part>,
    /// The object as it was written, and with the mutators' changes, if it is allowed.
    pub mutation: Option<(Value, Value)>,
}

/// One webhook's part in one request.
pub struct Part {
    /// The webhook's whole name.
    pub name: String,
    /// The path of its handler.
    pub path: String,
    /// Whether the API server would call it.
    pub is_called: bool,
    /// Whether its handler said no.
    pub denies: bool,
    /// Why it denies, or is not called.
    pub reasons: Vec<String>,
    /// What it warns of.
    pub warnings: Vec<String>,
}

fn breakdown(call: &Call) -> Option<String> {
    let (name, reasons) = (&call.registration.webhook.name, call.reasons.join("; "));
    let mut warnings = call.warnings.iter();
    match call.ruling {
        Ruling::Undetermined => Some(format!("{name} is undetermined: {reasons}")),
        Ruling::Failed | Ruling::Ignored => Some(format!("{name} failed: {reasons}")),
        Ruling::Denied if call.is_patch_unusable => Some(format!("{name} failed: {reasons}")),
        _ => (warnings.find_map(|it| it.strip_prefix(FAILURE_AS_WARNING)))
            .map(|reason| format!("{name} failed: {reason}")),
    }
}

impl Finding<'_> {
    /// All that a test can ask of it.
    pub fn outcome(&self) -> Outcome {
        let calls = || self.decisions().flat_map(|decision| &decision.calls);
        let faults = self.decisions().flat_map(|decision| &decision.faults);
        let written = match &self.given {
            Given::Manifest(manifest) => Some(manifest.as_written()),
            Given::Json(object) => Some(object.clone()),
            Given::Nothing => None,
        };
        let part = |call: &Call| Part {
            name: call.registration.webhook.name.clone(),
            path: call.registration.path.clone(),
            is_called: call.ruling != Ruling::Skipped,
            denies: call.ruling == Ruling::Denied,
            reasons: call.reasons.clone(),
            warnings: call.warnings.clone(),
        };
        Outcome {
            verdict: self.verdict(),
            objections: faults.map(|fault| fault.message.clone()).collect(),
            breakdowns: calls().filter_map(breakdown).collect(),
            parts: calls().map(part).collect(),
            mutation: written.zip(self.admitted()),
        }
    }
}
