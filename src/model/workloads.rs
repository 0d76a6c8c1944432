//! What a `+kb-rs:workloads` validator needs beyond its markers: more rules, and permissions.

use super::blueprint::{Blueprint, Registration};
use super::catalogue::{Resource, built_in};
use super::rbac::{DEFAULT_ROLE, Permission, Role};
use super::rule::{Operation, Rule};
use super::webhook::Phase;

/// The resources that Kubernetes' controllers create Pods, ReplicaSets and Jobs for, each with
/// the resource that is created.
const OWNERS: [(&str, &str); 7] = [
    ("cronjobs", "jobs"),
    ("daemonsets", "pods"),
    ("deployments", "replicasets"),
    ("jobs", "pods"),
    ("replicasets", "pods"),
    ("replicationcontrollers", "pods"),
    ("statefulsets", "pods"),
];

/// Where a StatefulSet keeps its earlier templates.
const REVISIONS: &str = "controllerrevisions";

impl Registration {
    fn validates_workloads(&self) -> bool {
        self.workloads && self.phase == Phase::Validating
    }

    fn is_marked_for(&self, operation: Operation, name: &str) -> bool {
        let resource = built_in(name);
        (self.webhook.rules.iter())
            .any(|rule| rule.names(resource) && rule.has_operation(operation))
    }

    /// Whether what an `owner` holds has passed this webhook, or is older than it. An object
    /// selector or a match condition could select a Pod and skip its owner.
    fn trusts(&self, (owner, child): (&str, &str)) -> bool {
        self.validates_workloads()
            && self.webhook.object_selector.is_none()
            && self.webhook.match_conditions.is_empty()
            && self.is_marked_for(Operation::Create, child)
            && self.is_marked_for(Operation::Create, owner)
            && self.is_marked_for(Operation::Update, owner)
    }

    /// The marked rules, then those that close the other ways to change what a Pod runs with.
    pub fn rules(&self) -> Vec<Rule> {
        let resizes = self.validates_workloads() && self.is_marked_for(Operation::Update, "pods");
        let implied = [
            (self.image_updates, Operation::Update, "pods"),
            (resizes, Operation::Update, "pods/resize"),
            // A revision's template cannot be changed, so only creation matters.
            (
                self.trusts(("statefulsets", "pods")),
                Operation::Create,
                REVISIONS,
            ),
        ];
        let implied = (implied.into_iter())
            .filter(|&(is_needed, operation, name)| {
                is_needed && !self.is_marked_for(operation, name)
            })
            .map(|(_, operation, name)| Rule {
                api_groups: vec![built_in(name).group.to_string()],
                api_versions: vec![built_in(name).version.to_string()],
                operations: vec![operation],
                resources: vec![name.to_owned()],
                scope: None,
            });
        self.webhook.rules.iter().cloned().chain(implied).collect()
    }
}

impl Blueprint {
    /// The owners whose violations are not new in what Kubernetes' controllers create from them,
    /// for the handler at `path`. The server cannot tell which webhook of a path is calling.
    pub fn trusted_owners(&self, path: &str) -> Vec<&'static Resource> {
        let callers = || self.registrations.iter().filter(|it| it.path == path);
        (OWNERS.into_iter())
            .filter(|&pair| callers().all(|caller| caller.trusts(pair)))
            .map(|(owner, _)| built_in(owner))
            .collect()
    }

    /// What lets the server read each trusted owner, and tell whether an exception for a Deployment
    /// or a CronJob covers a Pod.
    pub fn roles_to_read_owners(&self) -> Vec<Role> {
        let mut read: Vec<_> = (self.registrations.iter())
            .filter(|it| it.validates_workloads())
            .flat_map(|it| self.trusted_owners(&it.path))
            .collect();
        if read.iter().any(|it| it.is("apps", "statefulsets")) {
            read.push(built_in(REVISIONS));
        }
        let sees_pods = |it: &Registration| it.is_marked_for(Operation::Create, "pods");
        if self.registrations.iter().any(sees_pods) {
            read.extend(["cronjobs", "deployments", "jobs", "replicasets"].map(built_in));
        }
        let role = |resource: &Resource| Role {
            name: DEFAULT_ROLE.to_owned(),
            namespace: None,
            rules: vec![Permission {
                api_groups: [resource.group.to_string()].into(),
                resources: [resource.name()].into(),
                verbs: ["get".to_owned()].into(),
                ..Permission::default()
            }],
        };
        read.into_iter().map(role).collect()
    }
}
