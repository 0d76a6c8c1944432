//! Handlers that are marked as one bundle, but cannot share a registration.

use std::collections::BTreeMap;

use super::diagnostic::{Diagnostic, Report};
use super::handler::Marked;
use crate::model::bundle::{Bundle, interloper};
use crate::model::webhook::Enforcement;

pub fn check(marked: &[Marked], report: &mut Report) {
    let mut bundles = BTreeMap::<_, (&Bundle, Vec<&Marked>)>::new();
    for each in marked {
        if let Some(bundle) = &each.registration.bundle {
            let (_, members) = (bundles.entry(&bundle.path)).or_insert((bundle, Vec::new()));
            members.push(each);
        }
    }
    for (bundle, members) in bundles.into_values() {
        check_terms(bundle, &members, report);
        check_others(bundle, &members, marked, report);
    }
}

fn check_terms(Bundle { label, .. }: &Bundle, members: &[&Marked], report: &mut Report) {
    // One that only warns suits any failure policy, so it cannot stand for the others.
    let enforces = |it: &&&Marked| it.registration.enforcement == Enforcement::Deny;
    let first = members.iter().find(enforces).unwrap_or(&members[0]);
    for Marked {
        registration,
        marker,
    } in members
    {
        if registration.webhook.client_config.url.is_some() {
            let message = "a webhook in a bundle cannot have a `url`; give it a `path`, or remove \
                           its `+kb-rs:bundle` marker";
            report.add(Diagnostic::error(marker.span_of("url", None), message));
        } else if first.registration.webhook.client_config.url.is_none()
            && let Some(key) = registration.difference_from(&first.registration)
        {
            let message = format!(
                "`{}` and `{}` cannot share the bundle `{label}`, because they differ in `{key}`; \
                 make that the same for both, or take one out of the bundle",
                registration.webhook.name, first.registration.webhook.name
            );
            let error = Diagnostic::error(marker.span_of(key, None), message);
            report.add(error.related(first.marker.span_of(key, None), "the other marker"));
        }
    }
}

/// The clashes between a bundle and the project's other webhooks.
fn check_others(bundle: &Bundle, members: &[&Marked], all: &[Marked], report: &mut Report) {
    let Bundle { label, name, path } = bundle;
    let registrations = Vec::from_iter(members.iter().map(|it| &it.registration));
    for other in all {
        let own_name = &other.registration.webhook.name;
        let message = if own_name == name || other.registration.path == *path {
            format!(
                "the bundle `{label}` is registered as `{name}` at `{path}`; give this webhook \
                 another name and path, or rename the bundle"
            )
        } else if interloper(&registrations, [&other.registration]).is_some() {
            format!(
                "mutators run in the order of their names, so `{own_name}` would run in the middle \
                 of the bundle `{label}`; add it to the bundle, or rename it so that it runs before \
                 or after the bundle"
            )
        } else {
            continue;
        };
        let error = Diagnostic::error(other.marker.span_of("name", None), message);
        report.add(error.related(&members[0].marker.name_span, "this one is in the bundle"));
    }
}
