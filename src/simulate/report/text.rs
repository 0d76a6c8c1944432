//! One decision, for a person.

use anstyle::Style;

use super::Detail;
use crate::console::{BOLD, DIM, GREEN, RED, YELLOW, printable};
use crate::simulate::decision::{Decision, Outcome, Step, Verdict};
use crate::simulate::diff::Side;

/// The lines that tell of `decision`, with an empty one last; nothing if `detail` leaves it out.
pub fn describe(decision: &Decision, detail: Detail) -> String {
    let is_shown = |step: &&Step| match detail {
        Detail::Problems => step.outcome > Outcome::Patched || !step.warnings.is_empty(),
        Detail::Calls => step.outcome != Outcome::Skipped,
        Detail::Everything => true,
    };
    let steps: Vec<_> = decision.steps.iter().filter(is_shown).collect();
    if steps.is_empty() && detail == Detail::Problems {
        return String::new();
    }
    let (style, verdict) = match decision.verdict() {
        Verdict::Allowed if decision.is_changed() => (GREEN, "allowed with changes"),
        Verdict::Allowed => (GREEN, "allowed"),
        Verdict::Denied => (RED, "denied"),
        Verdict::Undetermined => (YELLOW, "undetermined"),
    };
    let mut lines = vec![format!(
        "{}: {} {}",
        paint(BOLD, &decision.request.to_string()),
        paint(style.bold(), verdict),
        paint(DIM, &format!("({})", decision.request.source)),
    )];
    if steps.is_empty() {
        let hint = if decision.steps.is_empty() {
            ""
        } else {
            "; -v says why"
        };
        lines.push(paint(DIM, &format!("  no webhook matches{hint}")));
    }
    for step in steps {
        lines.extend(describe_step(step, detail));
    }
    lines.join("\n") + "\n\n"
}

fn describe_step(step: &Step, detail: Detail) -> Vec<String> {
    let plain = Style::new();
    let (style, outcome, consequence) = match step.outcome {
        Outcome::Skipped => (DIM, "skipped", ""),
        Outcome::Allowed => (GREEN, "allowed", ""),
        Outcome::Patched => (GREEN, "patched", ""),
        Outcome::Ignored => (YELLOW, "failed", " (failurePolicy Ignore lets it through)"),
        Outcome::Failed => (RED, "failed", " (failurePolicy Fail refuses it)"),
        Outcome::Denied => (RED, "denied", ""),
        Outcome::Undetermined => (YELLOW, "unknown", ""),
    };
    let body = if step.outcome == Outcome::Skipped {
        DIM
    } else {
        plain
    };
    let again = if step.is_reinvocation { " (again)" } else { "" };
    let mut lines = vec![format!(
        "  {}  {}{}",
        paint(style, &format!("{outcome:7}")),
        paint(body, &step.registration.webhook.name),
        paint(DIM, &format!("{again}{consequence}")),
    )];
    let mut add = |line: String| lines.push(format!("{:11}{line}", ""));
    step.reasons
        .iter()
        .for_each(|reason| add(paint(body, reason)));
    if let Some((_, diff)) = step.change.as_ref().filter(|_| detail > Detail::Problems) {
        for line in diff {
            let (style, sign) = match line.side {
                Side::Both => (DIM, ' '),
                Side::Removed => (RED, '-'),
                Side::Added => (GREEN, '+'),
            };
            add(paint(style, &format!("{sign} {}", line.text)));
        }
    }
    for warning in &step.warnings {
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
