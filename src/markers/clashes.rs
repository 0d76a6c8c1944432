//! Webhooks that are each valid, but not together.

use std::collections::HashMap;

use super::diagnostic::{Diagnostic, Report, Span};
use super::handler::Marked;
use crate::model::blueprint::CONVERSION_PATH;
use crate::model::selector::Selector;
use crate::model::webhook::{MatchPolicy, Webhook};

pub fn check(marked: &[Marked], serves_conversions: bool, report: &mut Report) {
    let mut by_name = HashMap::new();
    let mut by_path = HashMap::new();
    let mut by_handler = HashMap::<_, Vec<&Marked>>::new();
    for each in marked {
        let Marked {
            registration,
            marker,
        } = each;
        let name = &registration.webhook.name;
        let first: &Marked = by_name.entry((registration.phase, name)).or_insert(each);
        if !std::ptr::eq(first, each) {
            let help = if first.registration.handler == registration.handler {
                "markers that share a name may differ only in their rules, so rename one"
            } else {
                "rename one of them"
            };
            let error = Diagnostic::error(
                marker.span_of("name", None),
                format!("two webhooks are called `{name}`"),
            );
            report.add(
                error
                    .related(first.marker.span_of("name", None), "first used here")
                    .help(help),
            );
        }

        let first: &Marked = by_path.entry(&registration.path).or_insert(each);
        if first.registration.handler != registration.handler {
            let error = Diagnostic::error(
                path_span(each),
                format!(
                    "two handlers are served at `{}`; give one of them another path",
                    registration.path
                ),
            );
            report.add(error.related(path_span(first), "first used here"));
        } else if serves_conversions && registration.path == CONVERSION_PATH {
            report.add(Diagnostic::error(
                path_span(each),
                format!(
                    "conversions are served at `{CONVERSION_PATH}`; give this handler another path"
                ),
            ));
        }

        let stacked = by_handler.entry(&registration.handler).or_default();
        for earlier in stacked.iter().filter(|earlier| {
            earlier.registration.webhook.name != *name && !registration.handler.is_empty()
        }) {
            if let Some(problem) = double_call(
                &earlier.registration.webhook,
                &registration.webhook,
                &marker.name_span,
            ) {
                report.add(problem.related(
                    &earlier.marker.name_span,
                    "this one matches the same request",
                ));
            }
        }
        stacked.push(each);
    }
}

fn path_span<'a>(marked: &'a Marked) -> &'a Span {
    marked.marker.span_of(
        if marked.marker.text("url").is_some() {
            "url"
        } else {
            "path"
        },
        None,
    )
}

/// The problem with two webhooks of one handler, if a request can match both.
fn double_call(a: &Webhook, b: &Webhook, span: &Span) -> Option<Diagnostic> {
    let exact = [a, b]
        .iter()
        .all(|webhook| webhook.match_policy == Some(MatchPolicy::Exact));
    let exclusive = |a: &Option<Selector>, b: &Option<Selector>| {
        let mut both = a.clone().unwrap_or_default();
        both.and(&b.clone().unwrap_or_default());
        both.contradiction().is_some()
    };
    let overlap = a
        .rules
        .iter()
        .any(|ours| b.rules.iter().any(|theirs| ours.overlaps(theirs, exact)));
    if !overlap
        || exclusive(&a.namespace_selector, &b.namespace_selector)
        || exclusive(&a.object_selector, &b.object_selector)
    {
        return None;
    }
    let implies = |a: &Webhook, b: &Webhook| {
        b.match_conditions
            .iter()
            .all(|condition| a.match_conditions.contains(condition))
    };
    Some(if implies(a, b) || implies(b, a) {
        Diagnostic::error(
            span,
            "these markers would call their handler twice for one request; give them the same \
             name, or rules that do not overlap",
        )
    } else {
        Diagnostic::warning(
            span,
            "these markers may call their handler twice for one request; make sure that their \
             match conditions exclude each other",
        )
    })
}
