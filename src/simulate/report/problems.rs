//! One finding as things to mend, each at its line.

use serde_json::Value;

use super::ci::{Case, Level, Problem};
use crate::input::Place;
use crate::simulate::decision::{Decision, Edit, Finding, Ruling};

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
        let field = format!("{within}{}", before_mutators(decision, field));
        if std::ptr::eq(decision, &self.decision) {
            object.place(&field)
        } else {
            object.place(&before_mutators(&self.decision, &field))
        }
    }
}

/// Where `field` was before the mutators of `decision` ran.
fn before_mutators(decision: &Decision, field: &str) -> String {
    let edits = decision.calls.iter().flat_map(|call| &call.edit);
    edits.rfold(field.into(), |field, edit| before_edit(edit, &field))
}

/// An injected sidecar moves the other containers. For an item that `edit` added, this is its list.
fn before_edit(edit: &Edit, field: &str) -> String {
    let (mut before, mut after) = (&edit.before, &edit.after);
    let (mut found, mut rest) = (String::new(), field);
    while let Some((keys, tail)) = rest.split_once('[')
        && let Some((index, tail)) = tail.split_once(']')
        && let Ok(index) = index.parse::<usize>()
    {
        for key in keys.split('.').filter(|key| !key.is_empty()) {
            (before, after) = (&before[key], &after[key]);
        }
        found += keys;
        if before == after {
            return found + &rest[keys.len()..];
        }
        let [old, new] = [before, after].map(|it| it.as_array().map_or(&[][..], Vec::as_slice));
        let item = &after[index];
        let is_same =
            |it: &Value| it == item || it["name"].is_string() && it["name"] == item["name"];
        let is_in_place = old.len() == new.len() && item["name"].is_null();
        let Some(moved) = (old.iter().position(is_same)).or(is_in_place.then_some(index)) else {
            return found;
        };
        found += &format!("[{moved}]");
        (before, after, rest) = (&before[moved], item, tail);
    }
    found + rest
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
    // The line is the base's, but an overlay may have set the value.
    let overlay = finding.object.as_ref().ok().and_then(|it| it.overlay());
    let rendering = overlay.map(|file| format!(", as {file} renders it"));
    Case {
        name: finding.title() + &rendering.unwrap_or_default(),
        place: finding.place_of(&finding.decision, ""),
        problems,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_found_where_it_was_before_a_sidecar_came() {
        let app = json!({"name": "app", "args": ["a", "b"]});
        let edit = Edit {
            patch: json_patch::Patch::default(),
            before: json!({"spec": {"containers": [app]}}),
            after: json!({"spec": {"containers": [{"name": "proxy"}, app]}}),
        };
        for (field, expected) in [
            ("spec.containers[1].args[1]", "spec.containers[0].args[1]"),
            ("spec.containers[0].image", "spec.containers"),
            ("spec.volumes[2].name", "spec.volumes[2].name"),
            ("metadata.labels[a.b/c]", "metadata.labels[a.b/c]"),
        ] {
            assert_eq!(before_edit(&edit, field), expected);
        }
    }
}
