//! Roles from `+kubebuilder:rbac` markers, merged as controller-gen merges them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

/// The API group of roles and their bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// The role that a marker adds to unless it names another.
pub const DEFAULT_ROLE: &str = "manager-role";

/// The ClusterRole that lets replicas write `caBundle`, when they issue their own certificates.
pub const INJECTOR_ROLE: &str = "ca-injector";

/// One entry of a role's `rules`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    /// Groups, with `""` for core.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub api_groups: BTreeSet<String>,
    /// Paths outside the resource API.
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "BTreeSet::is_empty")]
    pub urls: BTreeSet<String>,
    /// Limits the permission to objects with these names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub resource_names: BTreeSet<String>,
    /// Resources.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub resources: BTreeSet<String>,
    /// Verbs.
    pub verbs: BTreeSet<String>,
}

/// A Role, or with no namespace a ClusterRole.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Role {
    /// The name before any prefix.
    pub name: String,
    /// Where the role holds.
    pub namespace: Option<String>,
    /// What it allows.
    pub rules: Vec<Permission>,
}

/// Joins the roles that share a namespace and name, and merges the rules of each.
pub fn merge_roles(roles: Vec<Role>) -> Vec<Role> {
    let mut rules_by_role = BTreeMap::<_, Vec<_>>::new();
    for role in roles {
        rules_by_role
            .entry((role.namespace, role.name))
            .or_default()
            .extend(role.rules);
    }
    rules_by_role
        .into_iter()
        .map(|((namespace, name), rules)| Role {
            name,
            namespace,
            rules: merge_rules(rules),
        })
        .collect()
}

fn merge_rules(rules: Vec<Permission>) -> Vec<Permission> {
    let mut rules: Vec<_> = rules.into_iter().flat_map(one_per_resource).collect();
    rules = unite(rules, |rule| &mut rule.verbs);
    rules = unite(rules, |rule| &mut rule.resources);
    rules = unite(rules, |rule| &mut rule.api_groups);
    rules = unite(rules, |rule| &mut rule.urls);
    for rule in rules.iter_mut().filter(|rule| rule.verbs.contains("*")) {
        rule.verbs.retain(|verb| verb == "*");
    }
    rules.sort_by_cached_key(|rule| {
        let lists = [
            &rule.api_groups,
            &rule.resources,
            &rule.resource_names,
            &rule.urls,
        ];
        lists
            .map(|list| Vec::from_iter(list.iter().map(String::as_str)).join("&"))
            .join(" + ")
    });
    rules
}

fn one_per_resource(rule: Permission) -> Vec<Permission> {
    if rule.resources.is_empty() {
        return vec![rule];
    }
    rule.resources
        .iter()
        .map(|resource| Permission {
            resources: [resource.clone()].into(),
            ..rule.clone()
        })
        .collect()
}

/// Makes one rule of those that differ only in `field`.
fn unite(
    rules: Vec<Permission>,
    field: fn(&mut Permission) -> &mut BTreeSet<String>,
) -> Vec<Permission> {
    let mut united = BTreeMap::<_, BTreeSet<_>>::new();
    for mut rule in rules {
        let values = std::mem::take(field(&mut rule));
        united.entry(rule).or_default().extend(values);
    }
    let refill = |(mut rule, values)| {
        *field(&mut rule) = values;
        rule
    };
    united.into_iter().map(refill).collect()
}
