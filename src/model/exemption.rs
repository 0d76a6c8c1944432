//! What a webhook skips, so that it cannot block its own restart or the control plane.
//!
//! Only names decide, never labels that an object could give itself.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::catalogue::{BUILT_IN, Resource};
use super::names::Label;
use super::rbac::RBAC_GROUP;
use super::rule::{Operation, Rule, Scope, covers, split_resource};
use super::selector::{Operator, Requirement};
use super::webhook::{MatchCondition, Phase, Webhook};

/// The label that the API server keeps equal to a Namespace's name.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The match conditions that kb-rs may add. Markers cannot use these names.
pub const CONDITION_NAMES: [&str; 3] = [
    "kb-rs-exempt-namespaces",
    "kb-rs-exempt-own-objects",
    super::image_updates::CONDITION_NAME,
];

const CRD_GROUP: &str = "apiextensions.k8s.io";

/// What one webhook skips.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exemption {
    /// The project's own namespace and cluster-scoped objects.
    pub own: bool,
    /// Other namespaces.
    pub namespaces: Vec<Label>,
    /// Whether it follows from the rules, as no marker chose it.
    #[serde(skip)]
    pub is_default: bool,
}

/// How one kind of manifest spells the names of the project's own things.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnNames {
    /// The namespace, as a selector's value.
    pub namespace: String,
    /// The namespace, inside a CEL string.
    pub namespace_in_cel: String,
    /// The ClusterRoles and their bindings, inside CEL strings.
    pub cluster_roles: Vec<String>,
    /// The CRDs that the project defines or converts.
    pub crds: Vec<String>,
}

/// Whether `rules` keep DELETE in rules of its own, which skip nothing, beside rules that do.
pub(super) fn guards_deletion(rules: &[Rule]) -> bool {
    let (own, others): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.only_deletes());
    let is_mixed = |rule: &&Rule| rule.has_operation(Operation::Delete);
    !own.is_empty() && !others.is_empty() && !others.iter().any(is_mixed)
}

/// The built-in resources that the rules match, leaving out rules for DELETE alone.
fn written(rules: &[Rule]) -> impl Iterator<Item = &'static Resource> {
    BUILT_IN.iter().filter(|resource| {
        rules
            .iter()
            .any(|rule| !rule.only_deletes() && rule.can_match(resource))
    })
}

/// Whether the rules match what cert-manager writes, in a Certificate's namespace, to issue it.
fn gate_issuance(rules: &[Rule]) -> bool {
    let is_needed = |pattern: &String| {
        let plurals = ["certificates", "certificaterequests", "issuers"];
        (plurals.iter()).any(|plural| covers(split_resource(pattern).0, plural))
    };
    rules.iter().any(|rule| {
        !rule.only_deletes()
            && rule.scope != Some(Scope::Cluster)
            && (rule.api_groups.iter()).any(|group| covers(group, "cert-manager.io"))
            && rule.resources.iter().any(is_needed)
    })
}

fn is_cluster_scoped_in(resource: &Resource, group: &str) -> bool {
    *resource.group == *group && !resource.namespaced
}

fn is_in_a_namespace(resource: &Resource) -> bool {
    resource.namespaced || resource.is("", "namespaces")
}

fn cel_list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = items.into_iter().map(|item| format!("'{item}'")).collect();
    format!("[{}]", quoted.join(", "))
}

impl Exemption {
    /// What a webhook with these rules skips unless a marker says otherwise.
    pub fn default_for(rules: &[Rule], listed: &[Label]) -> Self {
        let in_namespaces = written(rules).any(is_in_a_namespace);
        Self {
            own: in_namespaces
                || written(rules).any(|resource| {
                    is_cluster_scoped_in(resource, RBAC_GROUP)
                        || is_cluster_scoped_in(resource, CRD_GROUP)
                }),
            namespaces: if in_namespaces {
                listed.to_vec()
            } else {
                Vec::new()
            },
            is_default: true,
        }
    }

    /// For a server whose certificate cert-manager issues: a webhook must not block that.
    pub fn spare_certificates(&mut self, rules: &[Rule]) {
        self.own |= self.is_default && gate_issuance(rules);
    }

    /// Adds the selector and conditions that make `webhook` skip what is exempt.
    pub fn apply(&self, phase: Phase, webhook: &mut Webhook, own: &OwnNames) {
        let written: Vec<_> = written(&webhook.rules).collect();
        let guards_deletion = guards_deletion(&webhook.rules);
        let mut require = |name: &str, expression: String| {
            let expression = if guards_deletion {
                format!("request.operation == 'DELETE' || {expression}")
            } else {
                expression
            };
            webhook.match_conditions.push(MatchCondition {
                name: name.to_owned(),
                expression,
            });
        };

        // A mutator sees a Namespace made with generateName before the API server has set its
        // name label, so there a selector would believe whatever the object claims.
        // And in a selector, kustomize would rename a namespace that is called like the project's.
        let by_condition = guards_deletion
            || self.namespaces.iter().any(|name| **name == *own.namespace)
            || (phase == Phase::Mutating
                && written.iter().any(|resource| resource.is("", "namespaces")));
        let own_namespace = if by_condition {
            &own.namespace_in_cel
        } else {
            &own.namespace
        };
        let others = self.namespaces.iter().map(|name| &**name);
        let namespaces: Vec<_> = self
            .own
            .then_some(own_namespace.as_str())
            .into_iter()
            .chain(others)
            .collect();
        if !namespaces.is_empty()
            && (written.is_empty()
                || gate_issuance(&webhook.rules)
                || written.iter().any(|resource| is_in_a_namespace(resource)))
        {
            if by_condition {
                require(
                    CONDITION_NAMES[0],
                    format!(
                        "!has(request.namespace) || !(request.namespace in {})",
                        cel_list(namespaces)
                    ),
                );
            } else {
                let values = namespaces.into_iter().map(str::to_owned).collect();
                let requirement = Requirement {
                    key: NAMESPACE_NAME_LABEL.into(),
                    operator: Operator::NotIn,
                    values,
                };
                webhook
                    .namespace_selector
                    .get_or_insert_default()
                    .match_expressions
                    .push(requirement);
            }
        }

        let families = [(RBAC_GROUP, &own.cluster_roles), (CRD_GROUP, &own.crds)];
        let own_objects: Vec<_> = families
            .into_iter()
            .filter(|(group, names)| {
                self.own
                    && !names.is_empty()
                    && written
                        .iter()
                        .any(|resource| is_cluster_scoped_in(resource, group))
            })
            .map(|(group, names)| {
                format!(
                    "request.resource.group == '{group}' && request.name in {}",
                    cel_list(names.iter().map(String::as_str))
                )
            })
            .collect();
        if !own_objects.is_empty() {
            require(
                CONDITION_NAMES[1],
                format!(
                    "has(request.namespace) || !has(request.name) || !({})",
                    own_objects.join(" || ")
                ),
            );
        }
    }
}

impl fmt::Display for Exemption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = self.own.then_some("its own namespace and objects");
        let parts: Vec<_> = own
            .into_iter()
            .chain(self.namespaces.iter().map(|name| &**name))
            .collect();
        formatter.write_str(&if parts.is_empty() {
            "nothing".to_owned()
        } else {
            parts.join(", ")
        })
    }
}
