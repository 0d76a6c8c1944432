//! Which requests a webhook is called for, with the API server's meaning of each wildcard.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::catalogue::Resource;
use super::names::spoken_group;

/// Declares an enum that manifests spell exactly, and that markers and flags spell in any case.
macro_rules! keyword {
    (
        $(#[$doc:meta])* $name:ident, $what:literal,
        { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)+
        }

        impl FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                $(if text.eq_ignore_ascii_case($text) { return Ok(Self::$variant); })+
                let advice = $crate::model::suggest::choose(text, [$($text),+]);
                anyhow::bail!("{text:?} is not {}; {advice}", $what)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(match self { $(Self::$variant => $text,)+ })
            }
        }
    };
}
pub(super) use keyword;

keyword!(
    /// What a request does. `kubectl patch` and `apply` arrive as CREATE or UPDATE.
    Operation, "a verb that admission sees (a patch arrives as UPDATE)", {
        /// A new object.
        Create = "CREATE",
        /// A change to a stored object.
        Update = "UPDATE",
        /// A deletion.
        Delete = "DELETE",
        /// An exec, attach, port-forward or proxy.
        Connect = "CONNECT",
        /// Any of them.
        All = "*",
    }
);

/// `operations` as markers and flags spell them, between `separator`s.
pub fn spell_verbs(operations: &[Operation], separator: &str) -> String {
    let verbs: Vec<_> = operations.iter().map(Operation::to_string).collect();
    verbs.join(separator).to_lowercase()
}

keyword!(
    /// Which resources a rule covers, by where their objects live.
    Scope, "a scope", {
        /// Outside namespaces, Namespaces included.
        Cluster = "Cluster",
        /// In namespaces.
        Namespaced = "Namespaced",
        /// Both.
        All = "*",
    }
);

/// One entry of a webhook's `rules`: the product of its four lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Rule {
    /// Groups, with `""` for core.
    pub api_groups: Vec<String>,
    /// Versions.
    pub api_versions: Vec<String>,
    /// Operations.
    pub operations: Vec<Operation>,
    /// Resources, each with an optional `/subresource`.
    pub resources: Vec<String>,
    /// By default, both scopes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

/// Whether a rule's `pattern` for a group, version or resource covers `name`.
pub fn covers(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}

/// Splits `pods/exec` in two; a main resource's second part is empty.
pub fn split_resource(pattern: &str) -> (&str, &str) {
    pattern.split_once('/').unwrap_or((pattern, ""))
}

/// Whether `pattern` names `resource`. `*` leaves subresources out, while `pods/*` takes in `pods`.
pub fn covers_resource(pattern: &str, resource: &Resource) -> bool {
    let (plural, subresource) = split_resource(pattern);
    covers(plural, &resource.plural)
        && covers(
            subresource,
            resource.subresource.as_deref().unwrap_or_default(),
        )
}

impl Rule {
    /// Whether the rule lists `operation`.
    pub fn has_operation(&self, operation: Operation) -> bool {
        self.operations
            .iter()
            .any(|listed| *listed == operation || *listed == Operation::All)
    }

    /// Whether the rule names exactly this group, version and resource, whatever the operation.
    pub fn names(&self, resource: &Resource) -> bool {
        let excluded_scope = if resource.namespaced {
            Scope::Cluster
        } else {
            Scope::Namespaced
        };
        self.api_groups
            .iter()
            .any(|group| covers(group, &resource.group))
            && self
                .resources
                .iter()
                .any(|pattern| covers_resource(pattern, resource))
            && self
                .api_versions
                .iter()
                .any(|version| covers(version, &resource.version))
            && self.scope != Some(excluded_scope)
    }

    /// Whether some request for `resource` matches.
    pub fn can_match(&self, resource: &Resource) -> bool {
        self.names(resource)
            && resource
                .operations
                .iter()
                .any(|operation| self.has_operation(*operation))
    }

    /// Whether the rule is for DELETE alone.
    pub fn only_deletes(&self) -> bool {
        self.operations
            .iter()
            .all(|operation| *operation == Operation::Delete)
    }

    /// Whether one request can match both rules. `exact` says that neither takes equivalent versions.
    pub fn overlaps(&self, other: &Self, exact: bool) -> bool {
        let meet = |a: &str, b: &str| covers(a, b) || covers(b, a);
        let share = |ours: &[String], theirs: &[String], meet: &dyn Fn(&str, &str) -> bool| {
            ours.iter().any(|a| theirs.iter().any(|b| meet(a, b)))
        };
        let groups_meet = |a: &str, b: &str| {
            meet(a, b)
                || (!exact && matches!((a, b), ("", "events.k8s.io") | ("events.k8s.io", "")))
        };
        let resources_meet = |a: &str, b: &str| {
            let (a, b) = (split_resource(a), split_resource(b));
            meet(a.0, b.0) && meet(a.1, b.1)
        };
        let apart = matches!(
            (self.scope, other.scope),
            (Some(Scope::Cluster), Some(Scope::Namespaced))
                | (Some(Scope::Namespaced), Some(Scope::Cluster))
        );
        !apart
            && self
                .operations
                .iter()
                .any(|operation| *operation == Operation::All || other.has_operation(*operation))
            && share(&self.api_groups, &other.api_groups, &groups_meet)
            && share(&self.resources, &other.resources, &resources_meet)
            && (!exact || share(&self.api_versions, &other.api_versions, &meet))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations: Vec<_> = self.operations.iter().map(Operation::to_string).collect();
        let groups: Vec<_> = self
            .api_groups
            .iter()
            .map(|group| spoken_group(group))
            .collect();
        write!(
            formatter,
            "{} {}/{} {}",
            operations.join(","),
            groups.join(","),
            self.api_versions.join(","),
            self.resources.join(",")
        )
    }
}
