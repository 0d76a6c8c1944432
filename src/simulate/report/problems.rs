//! One finding as things to mend, each at its line.

use super::ci::{Case, Level, Problem};
use crate::input::Place;
use crate::simulate::decision::{Decision, Finding, Ruling};

impl Finding<'_> {
    /// The line of the field that a `reason` of `decision` starts with, as far as the manifest has it.
    pub(super) fn place_of(&self, decision: &Decision, reason: &str) -> Place {
        let object = match &self.object {
            Ok(object) => object,
            Err(place) => return place.clone(),
        };
        // A descendant's fields come from the workload's template.
        let within = match (&*self.decision.subject.kind, &*decision.subject.kind) {
            _ if object.is_review() => "request.object.",
            ("CronJob", "Pod") => "spec.jobTemplate.spec.template.",
            ("CronJob", "Job") => "spec.jobTemplate.",
            (own, "Pod") if own != "Pod" => "spec.template.",
            _ => "",
        };
        let reason = reason.strip_prefix("would be denied: ").unwrap_or(reason);
        let field = reason.split_once(": ").map_or("", |(field, _)| field);
        object.place(&format!("{within}{field}"))
    }
}

/// `finding` for a CI system. With `are_warnings_errors`, a warning fails it too.
pub fn as_case(finding: &Finding, are_warnings_errors: bool) -> Case {
    let mild = if are_warnings_errors {
        Level::Error
    } else {
        Level::Warning
    };
    let mut problems: Vec<Problem> = Vec::new();
    for (depth, decision) in finding.decisions().enumerate() {
        let whose = if depth == 0 {
            String::new()
        } else {
            format!("its {}: ", decision.subject.kind)
        };
        let said_of_owners = problems.len();
        let mut add = |level, rule: &str, message: String, place| {
            // A rule on all workloads finds the same in a Deployment, its ReplicaSet and its Pod.
            if !problems[..said_of_owners]
                .iter()
                .any(|it| (it.level, &*it.rule, &it.place) == (level, rule, &place))
            {
                problems.push(Problem {
                    level,
                    rule: rule.into(),
                    message: format!("{whose}{message}"),
                    place,
                });
            }
        };
        for fault in &decision.faults {
            let place = (fault.place.clone()).unwrap_or_else(|| finding.place_of(decision, ""));
            add(Level::Error, "invalid", fault.message.clone(), place);
        }
        for call in &decision.calls {
            let rule = &call.registration.webhook.name;
            let said = match call.ruling {
                Ruling::Skipped | Ruling::Allowed | Ruling::Patched => None,
                Ruling::Denied => Some((Level::Error, "")),
                Ruling::Failed => Some((Level::Error, "the call failed: ")),
                Ruling::Ignored => Some((mild, "the call failed: ")),
                Ruling::Undetermined => Some((Level::Error, "undetermined: ")),
            };
            if let Some((level, lead)) = said {
                let unexplained = call
                    .reasons
                    .is_empty()
                    .then(|| "no reason was given".to_owned());
                for reason in call.reasons.iter().chain(&unexplained) {
                    add(
                        level,
                        rule,
                        format!("{lead}{reason}"),
                        finding.place_of(decision, reason),
                    );
                }
            }
            for warning in &call.warnings {
                add(
                    mild,
                    rule,
                    warning.clone(),
                    finding.place_of(decision, warning),
                );
            }
        }
    }
    Case {
        name: finding.title(),
        place: finding.place_of(&finding.decision, ""),
        problems,
    }
}
