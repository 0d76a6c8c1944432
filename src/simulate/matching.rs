//! Whether the API server would call a webhook for a request.

use anyhow::Result;
use serde_json::json;

use super::apiserver::{Lookup, Stop};
use super::conditions::{Condition, Truth, Variables};
use super::kinds::kind_in_path;
use super::request::{Origin, Request};
use super::world::World;
use crate::input::labels;
use crate::model::blueprint::Registration;
use crate::model::catalogue::{BUILT_IN, Resource};
use crate::model::exemption::{CONDITION_NAMES, NAMESPACE_NAME_LABEL, OwnNames};
use crate::model::rule::{Operation, Rule, Scope};
use crate::model::selector::{Labels, Selector};
use crate::model::webhook::{MatchPolicy, Webhook};
use crate::shared::policy::{Mode, Policy};

/// A webhook, ready to be matched.
pub struct Hook<'a> {
    /// What the markers say.
    pub registration: &'a Registration,
    /// What the API server is told, exemption included.
    pub webhook: Webhook,
    conditions: Vec<Condition>,
    /// Whether the policy turns its handler off.
    pub is_off: bool,
}

/// The answer, with its reason. Variants are ordered by priority; combine them with `max`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// It is called.
    Yes,
    /// A condition cannot be evaluated, and the failure policy decides.
    Error(String),
    /// It depends on something that was not supplied.
    Unknown(String),
    /// It is not called.
    No(String),
}

impl<'a> Hook<'a> {
    /// The webhook as it is installed under the names `own`.
    pub fn new(registration: &'a Registration, own: &OwnNames, policy: &Policy) -> Result<Self> {
        let webhook = registration.manifest(own);
        let conditions = webhook.match_conditions.iter().map(Condition::new);
        Ok(Self {
            conditions: conditions.collect::<Result<_>>()?,
            is_off: policy.mode(&registration.path) == Mode::Off,
            registration,
            webhook,
        })
    }

    /// Matches rules, then selectors, then conditions.
    pub fn matches(&self, request: &Request, world: &World) -> Match {
        if self.is_off {
            return Match::No("the policy turns it off".into());
        }
        let by_rules = self.by_rules(request);
        if let Match::No(_) = by_rules {
            return by_rules;
        }
        let by_labels = (self.by_namespace(request, world)).max(self.by_object(request));
        // Conditions see the object at the rule's version, which may not be the one at hand.
        if by_rules != Match::Yes || matches!(by_labels, Match::No(_)) {
            return by_rules.max(by_labels);
        }
        match &request.gap {
            Some(gap) => Match::Unknown(gap.clone()),
            None => by_labels.max(self.by_conditions(request)),
        }
    }

    fn by_rules(&self, request: &Request) -> Match {
        let resource = &*request.target.resource;
        if resource.operations.is_empty() {
            return Match::No(format!("no webhook is called for {}", resource.name()));
        }
        let rules = || {
            let rules = self.webhook.rules.iter();
            rules.filter(|rule| rule.has_operation(request.operation()))
        };
        if request.target.scope_is_guessed {
            let outside = Resource {
                namespaced: false,
                ..resource.clone()
            };
            let [here, there] = [resource, &outside].map(|it| rules().any(|rule| rule.names(it)));
            if here != there || (here && self.webhook.namespace_selector.is_some()) {
                return lacks_crd("whether it lives in a namespace", resource);
            }
        }
        if rules().any(|rule| rule.names(resource)) {
            if resource.is_auth_review() && request.origin != Origin::Replay {
                return Match::Unknown(format!(
                    "Kubernetes 1.37 and later call no webhook for {}, and earlier releases do; \
                     give it as an AdmissionReview, or use `kb-rs dev`",
                    resource.name()
                ));
            }
            return Match::Yes;
        }
        if self.webhook.match_policy != Some(MatchPolicy::Exact)
            && let Some(version) = rules().find_map(|rule| equivalent_version(rule, resource))
        {
            return Match::Unknown(format!(
                "the API server would convert it to {version} first; give it as {version}, or use \
                 `kb-rs dev`"
            ));
        }
        if request.target.plural_is_guessed
            && kind_in_path(self.registration, &resource.group).is_none()
            && rules().any(|rule| rule.api_groups.iter().any(|it| *it == *resource.group))
        {
            return lacks_crd("its plural", resource);
        }
        let listed: Vec<_> = self.webhook.rules.iter().map(describe).collect();
        Match::No(format!("it is for {}", listed.join("; ")))
    }

    fn by_namespace(&self, request: &Request, world: &World) -> Match {
        let Some(selector) = &self.webhook.namespace_selector else {
            return Match::Yes;
        };
        let resource = &*request.target.resource;
        let is_by_name = (selector.requirements()).all(|it| it.key == NAMESPACE_NAME_LABEL);
        let name_alone = |name: &str| Labels::from([(NAMESPACE_NAME_LABEL.into(), name.into())]);
        let (name, labels) = match request.namespace() {
            Some(name) if is_by_name => (name, Ok(name_alone(name))),
            Some(name) => {
                let found = world.get("v1", "namespaces", None, name);
                (
                    name,
                    found.map(|it| it.map_or_else(|| name_alone(name), |it| labels(&it))),
                )
            }
            None if resource.is("", "namespaces") => {
                let is_incoming =
                    resource.subresource.is_none() && request.operation() != Operation::Delete;
                let namespace = if is_incoming {
                    &request.object
                } else {
                    &request.old_object
                };
                (request.name(), Ok(labels(namespace)))
            }
            None => return Match::Yes,
        };
        let (labels, gap) = match labels {
            Ok(labels) => (labels, None),
            Err(Stop::Unknown(gap) | Stop::Refused(gap)) => (name_alone(name), Some(gap)),
        };
        let selects = |selector: &Selector| {
            selector
                .requirements()
                .filter(|requirement| gap.is_none() || requirement.key == NAMESPACE_NAME_LABEL)
                .all(|requirement| requirement.accepts(labels.get(&requirement.key)))
        };
        if !selects(selector) {
            return Match::No(match &self.registration.webhook.namespace_selector {
                Some(marked) if !selects(marked) => {
                    format!("the namespace {name} does not match `{marked}`")
                }
                _ => format!("the namespace {name} is exempt"),
            });
        }
        gap.map_or(Match::Yes, |gap| {
            Match::Unknown(format!("it selects by namespace labels, so {gap}"))
        })
    }

    fn by_object(&self, request: &Request) -> Match {
        let Some(selector) = &self.webhook.object_selector else {
            return Match::Yes;
        };
        let selects_all = selector.requirements().next().is_none();
        // The options of a CONNECT have no labels to lack, so even `!key` passes them over.
        let mut labelled = [&request.object, &request.old_object]
            .into_iter()
            .filter(|object| !object.is_null() && request.operation() != Operation::Connect);
        if selects_all || labelled.any(|object| selector.matches(&labels(object))) {
            Match::Yes
        } else {
            Match::No(format!("the object's labels do not match `{selector}`"))
        }
    }

    fn by_conditions(&self, request: &Request) -> Match {
        if self.conditions.is_empty() {
            return Match::Yes;
        }
        let variables = Variables::new(
            &json!(request.attributes),
            &request.object,
            &request.old_object,
        );
        let answers = self.conditions.iter().map(|condition| {
            let name = &condition.name;
            match condition.evaluate(&variables) {
                Truth::Is(true) => Match::Yes,
                Truth::Is(false) if CONDITION_NAMES.contains(&name.as_str()) => {
                    Match::No("the object is exempt".into())
                }
                Truth::Is(false) => Match::No(format!("`{}` is false", condition.expression)),
                Truth::Error(why) => Match::Error(format!("its condition {name} failed: {why}")),
                Truth::Unknown(why) => Match::Unknown(format!(
                    "its condition {name} cannot be evaluated without a cluster: {why}; use \
                     `kb-rs dev`"
                )),
            }
        });
        answers.max().unwrap_or(Match::Yes)
    }
}

fn lacks_crd(what: &str, resource: &Resource) -> Match {
    Match::Unknown(format!(
        "kb-rs does not know the kind {}, nor {what}; supply its CustomResourceDefinition with \
         --with",
        resource.kind
    ))
}

fn describe(rule: &Rule) -> String {
    match rule.scope {
        None | Some(Scope::All) => rule.to_string(),
        Some(scope) => format!("{rule} with scope {scope}"),
    }
}

/// The `apiVersion` at which `rule` names the same stored objects as `resource`.
fn equivalent_version(rule: &Rule, resource: &Resource) -> Option<String> {
    let listed = rule.api_versions.iter().filter_map(|version| {
        Some(Resource {
            version: version.parse().ok()?,
            ..resource.clone()
        })
    });
    let built_in = BUILT_IN.iter().filter(|it| it.is_equivalent(resource));
    let named = listed.chain(built_in.cloned()).find(|it| rule.names(it))?;
    Some(named.group.api_version(&named.version))
}

#[cfg(test)]
mod tests;
