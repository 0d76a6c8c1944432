//! One finding, for a person.

use anstyle::Style;

use super::Detail;
use crate::console::{BOLD, DIM, GREEN, RED, YELLOW, printable};
use crate::input::Place;
use crate::simulate::decision::{Call, Decision, Finding, Ruling, Verdict};
use crate::simulate::diff::{self, Side};

/// The lines that tell of `finding`, with an empty one last; nothing if `detail` leaves it out.
pub fn describe(finding: &Finding, detail: Detail) -> String {
    let own = &finding.decision;
    let mut lines = describe_parts(finding, own, None, detail);
    for descendant in &finding.descendants {
        let parts = describe_parts(finding, descendant, Some(own), detail);
        if !parts.is_empty() {
            let title = paint(BOLD, &format!("its {}", descendant.subject.kind));
            lines.push(format!("  {title}: {}", describe_verdict(descendant)));
            lines.extend(parts.into_iter().map(|line| format!("  {line}")));
        }
    }
    if lines.is_empty() {
        if detail == Detail::Problems {
            return String::new();
        }
        let hint = if own.calls.is_empty() {
            ""
        } else {
            "; -v says why"
        };
        lines.push(paint(DIM, &format!("  no webhook matches{hint}")));
    }
    let verdict = match finding.verdict() {
        verdict if verdict == own.verdict() => describe_verdict(own),
        Verdict::Undetermined => paint(YELLOW.bold(), "allowed, but its Pods are undetermined"),
        _ => paint(RED.bold(), "allowed, but its Pods are denied"),
    };
    format!(
        "{}: {verdict} {}\n{}\n\n",
        paint(BOLD, &finding.title()),
        paint(DIM, &format!("({})", finding.source())),
        lines.join("\n"),
    )
}

fn describe_verdict(decision: &Decision) -> String {
    let (style, verdict) = match decision.verdict() {
        Verdict::Allowed if decision.is_changed() => (GREEN, "allowed with changes"),
        Verdict::Allowed => (GREEN, "allowed"),
        Verdict::Denied => (RED, "denied"),
        Verdict::Invalid => (RED, "invalid"),
        Verdict::Undetermined => (YELLOW, "undetermined"),
    };
    paint(style.bold(), verdict)
}

/// What happened in `decision`, but for what was said already of the `workload` that it comes from.
fn describe_parts(
    finding: &Finding,
    decision: &Decision,
    workload: Option<&Decision>,
    detail: Detail,
) -> Vec<String> {
    let is_said = |call: &Call| {
        let mut said = workload.into_iter().flat_map(|workload| &workload.calls);
        (call.registration.workloads && call.ruling == Ruling::Allowed)
            && said.any(|it| {
                it.registration.path == call.registration.path
                    && it.warnings.len() == call.warnings.len()
            })
    };
    let is_shown = |call: &&Call| match detail {
        Detail::Everything => true,
        _ if is_said(call) => false,
        Detail::Calls => call.ruling != Ruling::Skipped,
        Detail::Problems => call.ruling > Ruling::Patched || !call.warnings.is_empty(),
    };
    let calls = decision.calls.iter().filter(is_shown);
    let mut lines: Vec<_> = calls
        .flat_map(|call| describe_call(call, detail, |reason| finding.place_of(decision, reason)))
        .collect();
    let faults = decision.faults.iter();
    lines.extend(faults.map(|fault| format!("  {}", printable(&fault.to_string()))));
    if let Some(note) = decision.note.as_ref().filter(|_| !lines.is_empty()) {
        lines.push(paint(DIM, &format!("  note: {note}")));
    }
    lines
}

fn describe_call(call: &Call, detail: Detail, place_of: impl Fn(&str) -> Place) -> Vec<String> {
    let plain = Style::new();
    let (style, outcome, consequence) = match call.ruling {
        Ruling::Skipped => (DIM, "skipped", ""),
        Ruling::Allowed => (GREEN, "allowed", ""),
        Ruling::Patched => (GREEN, "patched", ""),
        Ruling::Ignored => (YELLOW, "failed", " (failurePolicy Ignore lets it through)"),
        Ruling::Failed => (RED, "failed", " (failurePolicy Fail refuses it)"),
        Ruling::Denied => (RED, "denied", ""),
        Ruling::Undetermined => (YELLOW, "unknown", ""),
    };
    let body = if call.ruling == Ruling::Skipped {
        DIM
    } else {
        plain
    };
    let again = if call.is_reinvocation { " (again)" } else { "" };
    let mut lines = vec![format!(
        "  {}  {}{}",
        paint(style, &format!("{outcome:7}")),
        paint(body, &call.registration.webhook.name),
        paint(DIM, &format!("{again}{consequence}")),
    )];
    let mut add = |line: String| lines.push(format!("{:11}{line}", ""));
    for reason in &call.reasons {
        let place = (call.ruling == Ruling::Denied)
            .then(|| paint(DIM, &format!(" ({})", place_of(reason))));
        add(paint(body, reason) + &place.unwrap_or_default());
    }
    if let Some(edit) = call.edit.as_ref().filter(|_| detail > Detail::Problems) {
        for line in diff::between(&edit.before, &edit.after) {
            let (style, sign) = match line.side {
                Side::Both => (DIM, ' '),
                Side::Removed => (RED, '-'),
                Side::Added => (GREEN, '+'),
            };
            add(paint(style, &format!("{sign} {}", line.text)));
        }
    }
    for warning in &call.warnings {
        add(format!(
            "{} {}",
            paint(YELLOW, "warning:"),
            printable(warning)
        ));
    }
    lines
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}
