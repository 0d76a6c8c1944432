//! Rules that the API server accepts but never calls, or calls with another type than expected.

use super::definitions::Marker;
use super::diagnostic::{Diagnostic, Report, Span};
use crate::model::catalogue::{POD_TEMPLATE_TYPE, Resource, is_built_in};
use crate::model::lookup::{Known, misspelt_group, never_seen};
use crate::model::rule::{Operation, Rule, covers, covers_resource, spell_verbs, split_resource};
use crate::model::suggest::{choose, nearest};

/// Reports each part of `rule` that matches no request.
pub fn check_matches(rule: &Rule, marker: &Marker, known: &Known, report: &mut Report) {
    let error = |argument, item: &str, message| {
        Diagnostic::error(marker.span_of(argument, Some(item)), message)
    };
    if let Some(wildcard) = rule
        .resources
        .iter()
        .find(|pattern| matches!(pattern.as_str(), "*" | "*/*"))
    {
        let message = "every write to these groups will wait for this webhook, even if it fails \
                       open; list the resources that it needs";
        report.add(Diagnostic::warning(
            marker.span_of("resources", Some(wildcard)),
            message,
        ));
    }
    let errors_before = report.error_count();
    for group in rule
        .api_groups
        .iter()
        .filter(|group| *group != "*" && !known.all().any(|resource| *resource.group == **group))
    {
        if let Some(advice) = misspelt_group(group, known.all().map(|resource| &*resource.group)) {
            report.add(error(
                "groups",
                group,
                format!("there is no API group {group:?}; {advice}"),
            ));
        }
    }
    if report.error_count() > errors_before {
        return;
    }

    // Only a built-in group is known in full. Elsewhere, just a near miss is taken for a mistake.
    let is_closed = rule.api_groups.iter().all(|group| is_built_in(group));
    let in_groups: Vec<_> = known
        .all()
        .filter(|resource| {
            rule.api_groups
                .iter()
                .any(|group| covers(group, &resource.group))
        })
        .collect();
    for pattern in &rule.resources {
        let named: Vec<_> = in_groups
            .iter()
            .copied()
            .filter(|resource| covers_resource(pattern, resource))
            .collect();
        if named.is_empty() {
            let singular = in_groups
                .iter()
                .find(|resource| resource.kind.eq_ignore_ascii_case(pattern));
            if is_closed || singular.is_some() {
                report.add(error(
                    "resources",
                    pattern,
                    format!(
                        "this rule never matches `{pattern}`; {}",
                        resource_advice(pattern, &in_groups, known)
                    ),
                ));
            }
        } else if is_closed {
            check_named(rule, pattern, &named, marker, report);
        }
    }
    if is_closed && report.error_count() == errors_before {
        let matched: Vec<_> = in_groups
            .into_iter()
            .filter(|resource| rule.can_match(resource))
            .collect();
        let mut idle = |argument, item: &str| {
            report.add(Diagnostic::warning(
                marker.span_of(argument, Some(item)),
                format!("{item:?} matches none of these resources; take it out of `{argument}`"),
            ));
        };
        rule.api_groups
            .iter()
            .filter(|group| {
                !matched
                    .iter()
                    .any(|resource| covers(group, &resource.group))
            })
            .for_each(|group| idle("groups", group));
        rule.api_versions
            .iter()
            .filter(|version| {
                !matched
                    .iter()
                    .any(|resource| covers(version, &resource.version))
            })
            .for_each(|version| idle("versions", version));
        let is_idle = |verb: &&Operation| {
            **verb != Operation::All
                && !matched
                    .iter()
                    .any(|resource| resource.operations.contains(verb))
        };
        rule.operations
            .iter()
            .filter(is_idle)
            .for_each(|verb| idle("verbs", &verb.to_string().to_lowercase()));
    }
}

fn resource_advice(pattern: &str, in_groups: &[&Resource], known: &Known) -> String {
    let (plural, subresource) = split_resource(pattern);
    let siblings: Vec<_> = in_groups
        .iter()
        .filter(|resource| *resource.plural == *plural)
        .filter_map(|resource| resource.subresource.as_deref())
        .collect();
    if let Some(resource) = known
        .all()
        .find(|resource| covers_resource(pattern, resource))
    {
        format!("it is in `groups={:?}`", &*resource.group)
    } else if !siblings.is_empty() {
        format!(
            "{plural} have no such subresource, so {}",
            choose(subresource, siblings)
        )
    } else if let Some(near) = in_groups
        .iter()
        .find(|resource| resource.answers_to(plural))
        .map(|resource| &*resource.plural)
        .or_else(|| nearest(plural, in_groups.iter().map(|resource| &*resource.plural)))
        .filter(|near| *near != plural)
    {
        format!("did you mean `{near}`?")
    } else {
        "check it with `kubectl api-resources`, and add `+kb-rs:unlisted` if it is newer than this \
         kb-rs"
            .to_owned()
    }
}

/// Says why the rule matches none of the resources that `pattern` names, if so.
fn check_named(
    rule: &Rule,
    pattern: &str,
    named: &[&Resource],
    marker: &Marker,
    report: &mut Report,
) {
    if named.iter().any(|resource| rule.can_match(resource)) {
        // Older releases do call it.
        if named.iter().all(|resource| resource.is_auth_review()) {
            let span = marker.span_of("resources", Some(pattern));
            report.add(Diagnostic::warning(span, never_seen(named[0])));
        }
        return;
    }
    let at_versions: Vec<_> = named
        .iter()
        .filter(|resource| {
            rule.api_versions
                .iter()
                .any(|version| covers(version, &resource.version))
        })
        .collect();
    let (argument, message) = match at_versions.iter().find(|resource| rule.names(resource)) {
        _ if named.iter().all(|resource| resource.operations.is_empty()) => {
            ("resources", never_seen(named[0]))
        }
        _ if at_versions.is_empty() => (
            "versions",
            format!(
                "`{pattern}` has none of these versions; {}",
                choose("", named.iter().map(|resource| &*resource.version))
            ),
        ),
        None => (
            "patch",
            format!("the rule's scope leaves `{pattern}` out; remove `scope`"),
        ),
        Some(resource) => (
            "verbs",
            format!(
                "`{pattern}` has none of these verbs; use some of: {}",
                spell_verbs(&resource.operations, ", ")
            ),
        ),
    };
    report.add(Diagnostic::error(
        marker.span_of(argument, (argument == "resources").then_some(pattern)),
        message,
    ));
}

/// The type that a handler takes its object as.
pub struct ObjectType<'a> {
    /// Where the parameter's type is written.
    pub span: &'a Span,
    /// The full paths that it may have.
    pub paths: Vec<String>,
    /// Whether `+kb-rs:workloads` hands it a Pod template.
    pub workloads: bool,
}

/// Reports a rule that would send the handler an object that its type does not decode.
pub fn check_fit(
    rule: &Rule,
    marker: &Marker,
    object: &ObjectType,
    known: &Known,
    report: &mut Report,
) {
    let is_taken = |resource: &&Resource| {
        resource
            .rust_type
            .as_ref()
            .is_some_and(|path| object.paths.iter().any(|taken| taken == path.as_str()))
    };
    let takes_template = object.paths.iter().any(|path| path == POD_TEMPLATE_TYPE);
    let taken = known.all().find(is_taken);
    if takes_template != object.workloads && (takes_template || taken.is_some()) {
        let message = "`+kb-rs:workloads` and a `PodTemplateSpec` parameter go together; give \
                       this handler both or neither";
        return report.add(Diagnostic::error(object.span, message));
    }
    if taken.is_none() && !object.workloads {
        return;
    }
    let fits = |resource: &Resource| {
        if object.workloads {
            resource.is_workload()
        } else {
            is_taken(&resource)
        }
    };
    let expected = taken.map_or("a Pod template".to_owned(), |taken| {
        format!("{} {}", taken.object_api_version, taken.object_kind)
    });
    let matched: Vec<_> = known
        .all()
        .filter(|resource| rule.can_match(resource))
        .collect();
    let misfit = matched
        .iter()
        .find(|resource| !fits(resource))
        .map(|resource| {
            let pattern = rule
                .resources
                .iter()
                .find(|pattern| covers_resource(pattern, resource));
            (
                pattern,
                format!("{} {}", resource.object_api_version, resource.object_kind),
            )
        });
    let unknown = || {
        // Any custom resource's `scale` carries a Scale, known or not.
        let is_scale = |pattern: &str| {
            pattern.ends_with("/scale") && taken.is_some_and(|taken| taken.object_kind == "Scale")
        };
        let is_known = |pattern: &str| {
            matched
                .iter()
                .any(|resource| covers_resource(pattern, resource))
        };
        let pattern = rule
            .resources
            .iter()
            .find(|pattern| !is_known(pattern) && !is_scale(pattern))?;
        Some((
            Some(pattern),
            format!(
                "`{pattern}` of {}/{}",
                rule.api_groups.join(","),
                rule.api_versions.join(",")
            ),
        ))
    };
    if let Some((pattern, sent)) = misfit.or_else(unknown) {
        let span = marker.span_of("resources", pattern.map(String::as_str));
        let message = format!(
            "this rule sends {sent}, but the handler takes {expected}; change the rule, or take a \
             `DynamicObject`"
        );
        report.add(Diagnostic::error(span, message).related(object.span, "the handler's type"));
    }
}
