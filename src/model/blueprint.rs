//! Everything that a project's source declares. Manifests and routes are both rendered from it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::catalogue::Resource;
use super::exemption::{Exemption, OwnNames};
use super::names::Version;
use super::rbac::{DEFAULT_ROLE, INJECTOR_ROLE, Role};
use super::settings::{Certs, Placement, Settings};
use super::webhook::{Enforcement, FailurePolicy, Phase, Webhook};
use crate::shared::policy::{Governed, Mode, Policy};

/// Where conversions are served.
pub const CONVERSION_PATH: &str = "/convert";

/// A checked project. What is serialised is what a built server says of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blueprint {
    /// The webhooks in call order: mutators, then validators, each by name. A bundle's members
    /// follow the first of them.
    pub registrations: Vec<Registration>,
    /// Names that `+kubebuilder:webhookconfiguration` markers give.
    #[serde(skip)]
    pub configuration_names: BTreeMap<Phase, String>,
    /// What the server's ServiceAccount may do.
    #[serde(skip)]
    pub roles: Vec<Role>,
    /// The custom resources that `src/api/` has types for.
    pub kinds: Vec<CustomKind>,
    /// One entry for each spoke.
    #[serde(skip)]
    pub conversions: Vec<Conversion>,
    /// The struct for a policy's settings, as its path from the crate's root.
    pub settings_type: Option<Vec<String>>,
    /// The modules that the generated `mod.rs` files declare, as paths from the crate's root.
    #[serde(skip)]
    pub modules: BTreeSet<Vec<String>>,
    /// Each `+kb-rs:unported` marker.
    #[serde(skip)]
    pub unported: Vec<Place>,
}

/// A line of the project's source.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Place {
    /// The file, from the project's root.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
}

/// A webhook and the handler that answers it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    /// Whether it mutates.
    pub phase: Phase,
    /// The webhook as marked, before its exemption.
    pub webhook: Webhook,
    /// The path that the server answers on.
    pub path: String,
    /// The handler's path from the crate's root.
    #[serde(skip)]
    pub handler: Vec<String>,
    /// The first marker.
    #[serde(skip)]
    pub place: Place,
    /// What it skips.
    pub exemption: Exemption,
    /// What a denial does.
    pub enforcement: Enforcement,
    /// Whether the handler takes the Pod template of any workload.
    pub workloads: bool,
    /// Whether it also gets the updates that change a Pod's image.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub image_updates: bool,
    /// The bundle that is registered in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<Bundle>,
}

/// One version of a custom resource that the project has a type for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CustomKind {
    /// Its names and type.
    pub resource: Resource,
    /// Whether the project writes the CRD, rather than only reading another's objects.
    pub is_own: bool,
    /// Whether objects are stored at this version.
    pub is_stored: bool,
    /// Whether clients may use this version.
    pub is_served: bool,
}

/// A function that maps one spoke to and from its hub.
#[derive(Clone, Debug)]
pub struct Conversion {
    /// The CRD's name.
    pub crd: String,
    /// The version that all others convert through.
    pub hub: Version,
    /// The version that this function maps.
    pub spoke: Version,
    /// The function's path from the crate's root.
    pub function: Vec<String>,
    /// The marker.
    pub place: Place,
}

impl Registration {
    /// The webhook as the API server gets it.
    pub fn manifest(&self, own: &OwnNames) -> Webhook {
        let mut webhook = self.webhook.clone();
        webhook.rules = self.rules();
        webhook.match_conditions.extend(self.image_condition());
        self.exemption.apply(self.phase, &mut webhook, own);
        webhook
    }
}

impl Blueprint {
    /// The name of a configuration, before any prefix.
    pub fn configuration_name(&self, phase: Phase) -> String {
        self.configuration_names
            .get(&phase)
            .cloned()
            .unwrap_or_else(|| format!("{phase}-webhook-configuration"))
    }

    /// The webhooks, as far as a policy is concerned.
    pub fn governed(&self) -> Vec<Governed<'_>> {
        let governed = self.registrations.iter().map(|each| Governed {
            path: &each.path,
            name: &each.webhook.name,
            is_mutator: each.phase == Phase::Mutating,
            only_warns: each.enforcement == Enforcement::Warn,
        });
        governed.collect()
    }

    /// The same, with the webhooks that `policy` relaxes failing open.
    pub fn relaxed_by(&self, policy: &Policy) -> Self {
        let mut relaxed = self.clone();
        for registration in &mut relaxed.registrations {
            if policy.mode(&registration.path) != Mode::Enforce {
                registration.webhook.failure_policy = Some(FailurePolicy::Ignore);
            }
        }
        relaxed
    }

    /// The CRDs that the project writes.
    pub fn own_crds(&self) -> BTreeSet<String> {
        self.kinds
            .iter()
            .filter(|kind| kind.is_own)
            .map(|kind| kind.resource.crd_name())
            .collect()
    }

    /// The CRDs that the project converts, its own or not.
    pub fn converted_crds(&self) -> BTreeSet<String> {
        self.conversions
            .iter()
            .map(|conversion| conversion.crd.clone())
            .collect()
    }

    /// The default role with no rules, if no marker fills it. Applying that revokes what the last
    /// marker granted, which leaving the role out would not.
    pub fn empty_default_role(&self) -> Option<Role> {
        let is_default = |role: &Role| role.name == DEFAULT_ROLE && role.namespace.is_none();
        (!self.roles.iter().any(is_default)).then(|| Role {
            name: DEFAULT_ROLE.to_owned(),
            namespace: None,
            rules: Vec::new(),
        })
    }

    /// The project's ClusterRoles, before any prefix. Each has a binding of the same name.
    pub fn cluster_roles(&self, settings: &Settings) -> Vec<&str> {
        let marked = self
            .roles
            .iter()
            .filter(|role| role.namespace.is_none())
            .map(|role| role.name.as_str());
        marked
            .chain(self.empty_default_role().map(|_| DEFAULT_ROLE))
            .chain((settings.certs == Certs::SelfManaged).then_some(INJECTOR_ROLE))
            .collect()
    }

    /// The project's own names, given its namespace and how `full_name` prefixes an object's.
    pub fn own_names(
        &self,
        settings: &Settings,
        namespace: &str,
        full_name: impl Fn(&str) -> String,
    ) -> OwnNames {
        OwnNames {
            namespace: namespace.to_owned(),
            namespace_in_cel: namespace.to_owned(),
            cluster_roles: self
                .cluster_roles(settings)
                .into_iter()
                .map(full_name)
                .collect(),
            crds: self
                .own_crds()
                .union(&self.converted_crds())
                .cloned()
                .collect(),
        }
    }

    /// The project's own names once it is installed at `placement`.
    pub fn installed_names(&self, settings: &Settings, placement: &Placement) -> OwnNames {
        self.own_names(settings, &placement.namespace, |name| {
            format!("{}{name}", placement.prefix)
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}
