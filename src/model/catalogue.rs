//! Every resource that a rule can name: Kubernetes' own, and those that a project has types for.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::names::{Group, Kind, Plural, Version};
use super::rule::Operation;
use super::rust::TypePath;

/// The Kubernetes releases that kb-rs supports, by minor version. The catalogue holds what any of
/// them serves, and `try` does what the newest does.
pub const RELEASES: RangeInclusive<u32> = 33..=37;

/// The k8s-openapi feature that projects build with, and that the catalogue's types come from.
pub const OPENAPI_FEATURE: &str = "v1_36";

/// The type that handlers over all workloads take.
pub const POD_TEMPLATE_TYPE: &str = "k8s_openapi::api::core::v1::PodTemplateSpec";

/// Each built-in kind that holds a Pod template, as group and resource; all are at `v1`.
pub const WORKLOADS: &[(&str, &str)] = &[
    ("", "pods"),
    ("", "podtemplates"),
    ("", "replicationcontrollers"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];

/// A resource or subresource at one version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    /// The API group.
    pub group: Group,
    /// The API version.
    pub version: Version,
    /// The kind of the main resource, also for a subresource.
    pub kind: Kind,
    /// The main resource's name.
    pub plural: Plural,
    /// The subresource, or nothing for the main resource.
    pub subresource: Option<String>,
    /// Whether objects live in namespaces.
    pub namespaced: bool,
    /// What webhooks are called for; empty if they never see this resource.
    pub operations: Vec<Operation>,
    /// The `apiVersion` of the object in a request.
    pub object_api_version: String,
    /// The kind of the object in a request, such as `Scale`.
    pub object_kind: String,
    /// The type that decodes the object, if there is one.
    #[serde(skip)]
    pub rust_type: Option<TypePath>,
    /// kubectl's abbreviations.
    #[serde(skip)]
    pub short_names: Vec<String>,
}

/// Kubernetes' own resources. `make catalogue` derives the table.
pub static BUILT_IN: LazyLock<Vec<Resource>> = LazyLock::new(|| {
    let rows = include_str!("catalogue.tsv")
        .lines()
        .filter(|row| !row.starts_with('#'));
    rows.map(parse_row)
        .collect::<Result<_>>()
        .expect("the embedded catalogue is well formed")
});

/// The built-in resource with this `name`, such as `pods/resize`. Panics if there is none.
pub fn built_in(name: &str) -> &'static Resource {
    (BUILT_IN.iter())
        .find(|resource| resource.name() == name)
        .expect("the catalogue has each resource that kb-rs names")
}

fn parse_row(row: &str) -> Result<Resource> {
    let cells: Vec<_> = row
        .split('\t')
        .map(|cell| if cell == "-" { "" } else { cell })
        .collect();
    let [
        group,
        version,
        kind,
        name,
        scope,
        operations,
        object_api_version,
        object_kind,
        rust_type,
        short_names,
    ] = cells.try_into().ok().context("a row has ten cells")?;
    let (plural, subresource) = name
        .split_once('/')
        .map_or((name, None), |(plural, sub)| (plural, Some(sub.to_owned())));
    Ok(Resource {
        group: group.parse()?,
        version: version.parse()?,
        kind: kind.parse()?,
        plural: plural.parse()?,
        subresource,
        namespaced: scope == "Namespaced",
        operations: operations
            .split_terminator(',')
            .map(str::parse)
            .collect::<Result<_>>()?,
        object_api_version: object_api_version.to_owned(),
        object_kind: object_kind.to_owned(),
        rust_type: (!rust_type.is_empty())
            .then(|| rust_type.parse())
            .transpose()?,
        short_names: short_names
            .split_terminator(',')
            .map(str::to_owned)
            .collect(),
    })
}

/// Whether Kubernetes itself serves `group`.
pub fn is_built_in(group: &str) -> bool {
    BUILT_IN.iter().any(|resource| *resource.group == *group)
}

impl Resource {
    /// A custom resource, which has every operation but CONNECT.
    pub fn custom(
        group: Group,
        version: Version,
        kind: Kind,
        plural: Plural,
        namespaced: bool,
        rust_type: Option<TypePath>,
    ) -> Self {
        Self {
            object_api_version: group.api_version(&version),
            object_kind: kind.to_string(),
            operations: vec![Operation::Create, Operation::Update, Operation::Delete],
            subresource: None,
            short_names: Vec::new(),
            group,
            version,
            kind,
            plural,
            namespaced,
            rust_type,
        }
    }

    /// This custom resource, and the two subresources that a CRD can give it.
    pub fn with_custom_subresources(&self) -> [Self; 3] {
        let status = Self {
            subresource: Some("status".into()),
            operations: vec![Operation::Update],
            ..self.clone()
        };
        let built_in_scale = BUILT_IN
            .iter()
            .find(|resource| resource.object_kind == "Scale")
            .expect("Deployments can be scaled");
        let scale = Self {
            subresource: Some("scale".into()),
            object_api_version: built_in_scale.object_api_version.clone(),
            object_kind: built_in_scale.object_kind.clone(),
            rust_type: built_in_scale.rust_type.clone(),
            ..status.clone()
        };
        [self.clone(), status, scale]
    }

    /// The name in a rule's `resources`, such as `deployments/scale`.
    pub fn name(&self) -> String {
        match &self.subresource {
            Some(subresource) => format!("{}/{subresource}", self.plural),
            None => self.plural.to_string(),
        }
    }

    /// The name of this custom resource's CRD.
    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// Whether this is `plural` in `group`, or one of its subresources.
    pub fn is(&self, group: &str, plural: &str) -> bool {
        *self.group == *group && *self.plural == *plural
    }

    /// Whether `word` is this resource's kind, plural or short name, in any letter case.
    pub fn answers_to(&self, word: &str) -> bool {
        [&*self.kind, &*self.plural]
            .into_iter()
            .chain(self.short_names.iter().map(String::as_str))
            .any(|name| name.eq_ignore_ascii_case(word))
    }

    /// Whether both name the same stored objects, so that `matchPolicy: Equivalent` joins them.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let is_event =
            |resource: &Self| resource.is("", "events") || resource.is("events.k8s.io", "events");
        self.subresource == other.subresource
            && (self.is(&other.group, &other.plural) || (is_event(self) && is_event(other)))
    }

    /// Whether this holds a Pod template, counting a Pod and the subresources that change its spec.
    pub fn is_workload(&self) -> bool {
        WORKLOADS
            .iter()
            .any(|(group, plural)| self.is(group, plural))
            && matches!(
                self.subresource.as_deref(),
                None | Some("ephemeralcontainers" | "resize")
            )
    }

    /// Whether a cluster needs to write this in order to bring a webhook back up.
    pub fn is_needed_for_recovery(&self) -> bool {
        self.is("", "nodes") || self.is("networking.k8s.io", "ipaddresses")
    }

    /// Whether this is a token or access review. Only before Kubernetes 1.37 do webhooks see those.
    pub fn is_auth_review(&self) -> bool {
        matches!(
            &*self.group,
            "authentication.k8s.io" | "authorization.k8s.io"
        )
    }
}
