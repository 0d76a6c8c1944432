//! What the API server checks when a webhook configuration is written.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::cel;
use super::definitions::Marker;
use super::diagnostic::{Diagnostic, Report};
use crate::model::exemption::CONDITION_NAMES;
use crate::model::names::{WebhookPath, is_label, is_label_key, is_lettered_label, is_subdomain};
use crate::model::rule::{Operation, Rule, split_resource};
use crate::model::selector::Selector;
use crate::model::webhook::{ClientConfig, MatchCondition, Phase, ServiceReference, Webhook};

/// Takes a problem: the marker's argument, the item of it that is at fault, and the message.
trait Refuse: FnMut(&str, &str, String) {}

impl<F: FnMut(&str, &str, String)> Refuse for F {}

/// Reports all that is wrong with `webhook`, and gives the path that it is called on.
pub fn webhook(
    phase: Phase,
    webhook: &Webhook,
    marker: &Marker,
    report: &mut Report,
) -> Option<String> {
    let mut refuse = |argument: &str, item: &str, message: String| {
        report.add(Diagnostic::error(
            marker.span_of(argument, Some(item)),
            message,
        ))
    };
    let name = &webhook.name;
    if !is_subdomain(name) || name.split('.').count() < 3 {
        refuse(
            "name",
            name,
            format!(
                "{name:?} is not a webhook's name; use three or more lower-case parts joined by \
                 dots, as in `check-pods.example.com`"
            ),
        );
    }
    if let Some(seconds) = webhook
        .timeout_seconds
        .filter(|seconds| !(1..=30).contains(seconds))
    {
        refuse(
            "timeoutSeconds",
            &seconds.to_string(),
            "this timeout is out of range; use 1 to 30 seconds".into(),
        );
    }
    if webhook.side_effects.is_none()
        || webhook.rules.is_empty()
        || (phase == Phase::Validating && webhook.reinvocation_policy.is_some())
    {
        refuse(
            "patch",
            "",
            "the patch leaves this webhook invalid; keep its `sideEffects` and `rules`, and give \
             a validator no `reinvocationPolicy`"
                .into(),
        );
    }

    review_versions(&webhook.admission_review_versions, &mut refuse);
    webhook
        .rules
        .iter()
        .for_each(|each| rule(each, &mut refuse));
    let selectors = [&webhook.namespace_selector, &webhook.object_selector]
        .into_iter()
        .flatten()
        .map(selector);
    for error in selectors
        .chain(webhook.match_conditions.iter().map(condition))
        .filter_map(Result::err)
    {
        refuse("patch", "", error.to_string());
    }

    let config = &webhook.client_config;
    if let Some(reference) = &config.service {
        service(reference, &mut refuse);
    }
    let (argument, written) = match &config.url {
        Some(url) => ("url", url.as_str()),
        None => (
            "path",
            config
                .service
                .as_ref()
                .and_then(|service| service.path.as_deref())
                .unwrap_or_default(),
        ),
    };
    served_path(config)
        .map_err(|error| refuse(argument, written, error.to_string()))
        .ok()
}

fn review_versions(versions: &[String], refuse: &mut impl Refuse) {
    if let Some(bad) = versions
        .iter()
        .find(|version| !is_lettered_label(version))
        .or(first_repeat(versions))
    {
        refuse(
            "admissionReviewVersions",
            bad,
            format!(
                "{bad:?} is not a version, or is listed twice; write `admissionReviewVersions=v1`"
            ),
        );
    } else if !versions
        .iter()
        .any(|version| version == "v1" || version == "v1beta1")
    {
        refuse(
            "admissionReviewVersions",
            versions.first().map_or("", String::as_str),
            "the API server sends none of these review versions; write \
             `admissionReviewVersions=v1`"
                .into(),
        );
    }
}

fn service(service: &ServiceReference, refuse: &mut impl Refuse) {
    if !is_lettered_label(&service.name) {
        refuse(
            "serviceName",
            &service.name,
            "no Service can have this name; use lower-case letters, digits and `-`".into(),
        );
    }
    if !is_label(&service.namespace) {
        refuse(
            "serviceNamespace",
            &service.namespace,
            "no namespace can have this name; use lower-case letters, digits and `-`".into(),
        );
    }
    if let Some(port) = service.port.filter(|port| !(1..=65535).contains(port)) {
        refuse(
            "servicePort",
            &port.to_string(),
            "this port is out of range; use 1 to 65535".into(),
        );
    }
}

fn first_repeat(items: &[String]) -> Option<&String> {
    let mut seen = BTreeSet::new();
    items.iter().find(|item| !seen.insert(*item))
}

fn served_path(config: &ClientConfig) -> Result<String> {
    if let Some(bundle) = &config.ca_bundle {
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, bundle)
            .ok()
            .context("`caBundle` is not base64; leave it out, and it is filled in for you")?;
    }
    match (&config.service, &config.url) {
        (Some(service), None) => Ok(service
            .path
            .as_deref()
            .filter(|path| !path.is_empty())
            .unwrap_or("/")
            .parse::<WebhookPath>()?
            .to_string()),
        (None, Some(text)) => {
            // The API server's parser mends nothing, so only what needs no mending is let through.
            let is_plain = text.starts_with("https://")
                && !text.starts_with("https:///")
                && text
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-._~:/[]".contains(&byte));
            let url = url::Url::parse(text)
                .ok()
                .filter(|url| is_plain && !url.path().contains("//"));
            let url = url.context(
                "the API server refuses this URL; write `https://host[:port]/path`, with no user, \
                 query, fragment or escapes",
            )?;
            Ok(format!("/{}", url.path().trim_matches('/')))
        }
        _ => bail!(
            "a webhook needs exactly one of `path` and `url`; write `path=/…` to be called \
             through the project's Service"
        ),
    }
}

/// Whether [`webhook`] has nothing to say about this rule.
pub fn is_valid_rule(checked: &Rule) -> bool {
    let mut is_valid = true;
    rule(checked, &mut |_: &str, _: &str, _| is_valid = false);
    is_valid
}

fn rule(rule: &Rule, refuse: &mut impl Refuse) {
    let verbs: Vec<_> = rule.operations.iter().map(Operation::to_string).collect();
    for (argument, items) in [
        ("groups", &rule.api_groups),
        ("versions", &rule.api_versions),
        ("verbs", &verbs),
        ("resources", &rule.resources),
    ] {
        let everything = if argument == "resources" { "*/*" } else { "*" };
        if items.is_empty() {
            let advice = if argument == "groups" {
                "write the core group as `groups=\"\"`"
            } else {
                "list at least one"
            };
            refuse(argument, "", format!("`{argument}` is empty; {advice}"));
        } else if items.len() > 1 && items.iter().any(|item| item == everything) {
            refuse(
                argument,
                everything,
                format!("`{everything}` already covers the other {argument}; write it alone"),
            );
        }
    }
    for group in rule
        .api_groups
        .iter()
        .filter(|group| !group.is_empty() && *group != "*" && !is_subdomain(group))
    {
        let advice = match group.split_once('/') {
            Some((group, version)) => format!("write `groups={group}` and `versions={version}`"),
            None => "a group has lower-case letters, digits, `-` and `.`, and the core group is \
                     `\"\"`"
                .to_owned(),
        };
        refuse(
            "groups",
            group,
            format!("{group:?} is not an API group; {advice}"),
        );
    }
    for version in rule
        .api_versions
        .iter()
        .filter(|version| *version != "*" && !is_lettered_label(version))
    {
        refuse(
            "versions",
            version,
            format!(
                "{version:?} is not an API version; write it in lower case and without its group, \
                 as in `v1`"
            ),
        );
    }
    let is_part = |part: &str| part == "*" || is_lettered_label(part);
    for pattern in &rule.resources {
        let (plural, subresource) = split_resource(pattern);
        let covers = |other: &&String| {
            let (their_plural, their_subresource) = split_resource(other);
            *other != pattern
                && *other != "*/*"
                && ((their_plural == "*" && their_subresource == subresource)
                    || (their_plural == plural
                        && their_subresource == "*"
                        && !subresource.is_empty()))
        };
        if !is_part(plural) || (pattern.contains('/') && !is_part(subresource)) {
            refuse(
                "resources",
                pattern,
                format!(
                    "{pattern:?} is not a resource; write the lower-case plural, as in \
                     `deployments` or `pods/exec`"
                ),
            );
        } else if let Some(wildcard) = rule.resources.iter().find(covers) {
            refuse(
                "resources",
                pattern,
                format!("`{wildcard}` already covers `{pattern}`; keep one of them"),
            );
        }
    }
    if let Some(repeated) = first_repeat(&rule.resources) {
        refuse(
            "resources",
            repeated,
            format!("`{repeated}` is listed twice; list it once"),
        );
    }
}

/// Refuses a selector that is invalid, or that nothing can satisfy.
pub fn selector(selector: &Selector) -> Result<()> {
    selector.validate()?;
    match selector.contradiction() {
        Some(key) => bail!(
            "no value of the label {key:?} meets this selector, so it never matches; to allow \
             several, write `{key} in (a, b)`"
        ),
        None => Ok(()),
    }
}

fn condition(condition: &MatchCondition) -> Result<()> {
    condition_name(&condition.name).and_then(|()| cel::check(&condition.expression))
}

pub fn condition_name(name: &str) -> Result<()> {
    ensure!(
        is_label_key(name),
        "{name:?} is not a condition's name; use at most 63 letters, digits, `-`, `_` and `.`"
    );
    ensure!(
        !CONDITION_NAMES.contains(&name),
        "the name {name:?} is one that kb-rs uses itself; choose another"
    );
    Ok(())
}

/// Refuses a webhook's whole list of conditions, those of its exemption included.
pub fn condition_list(conditions: &[MatchCondition]) -> Result<()> {
    ensure!(
        conditions.len() <= 64,
        "this webhook has {} match conditions, including those that kb-rs adds; the API server \
         takes at most 64",
        conditions.len()
    );
    let names: Vec<_> = conditions
        .iter()
        .map(|condition| condition.name.clone())
        .collect();
    first_repeat(&names).map_or(Ok(()), |name| {
        bail!("two match conditions are called {name:?}; rename one")
    })
}
