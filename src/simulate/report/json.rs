//! One decision, for a script.

use serde_json::{Value, json};

use super::Detail;
use crate::simulate::decision::{Decision, Outcome};

/// `decision` as an item of `-o json`'s `objects`.
pub fn as_json(decision: &Decision, detail: Detail) -> Value {
    let steps = decision.steps.iter();
    let webhooks: Vec<_> = steps
        .filter(|step| step.outcome != Outcome::Skipped || detail == Detail::Everything)
        .map(|step| {
            json!({
                "name": step.registration.webhook.name,
                "type": step.registration.phase,
                "reinvoked": step.is_reinvocation,
                "outcome": step.outcome,
                "reasons": step.reasons,
                "warnings": step.warnings,
                "patch": step.change.as_ref().map(|(patch, _)| patch),
            })
        })
        .collect();
    let (request, resource) = (&decision.request, &decision.request.target.resource);
    let mut item = json!({
        "source": request.source,
        "operation": request.operation,
        "apiVersion": resource.object_api_version,
        "kind": resource.kind,
        "subresource": resource.subresource,
        "namespace": request.namespace(),
        "name": request.name(),
        "verdict": decision.verdict(),
    });
    item["webhooks"] = webhooks.into();
    item["object"] = decision.admitted().into();
    item
}
