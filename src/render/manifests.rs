//! The Kubernetes objects that follow from markers, for kustomize and Helm alike.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Inputs, Placement};
use crate::model::blueprint::Blueprint;
use crate::model::bundle::ROSTER_ANNOTATION;
use crate::model::exemption::OwnNames;
use crate::model::rbac::{RBAC_GROUP, Role};
use crate::model::webhook::{NAMESPACE_PLACEHOLDER, Phase, SERVICE_PLACEHOLDER};

/// Both webhook configurations, even if empty, so that applying them removes a deleted webhook.
pub fn configurations(blueprint: &Blueprint, own: &OwnNames, placement: &Placement) -> [Value; 2] {
    let registered = blueprint.registered();
    [Phase::Mutating, Phase::Validating].map(|phase| {
        let registrations = registered
            .iter()
            .filter(|registration| registration.phase == phase);
        let mut webhooks: Vec<_> = registrations
            .map(|registration| registration.manifest(own))
            .collect();
        let services = webhooks
            .iter_mut()
            .filter_map(|webhook| webhook.client_config.service.as_mut());
        for service in services.filter(|service| {
            service.name == SERVICE_PLACEHOLDER && service.namespace == NAMESPACE_PLACEHOLDER
        }) {
            service.name.insert_str(0, &placement.prefix);
            service.namespace.clone_from(&placement.namespace);
        }
        let mut configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": phase.configuration_kind(),
            "metadata": {
                "name": format!("{}{}", placement.prefix, blueprint.configuration_name(phase)),
            },
            "webhooks": webhooks,
        });
        // From this, `deploy` knows which handlers move into a bundle or out of one.
        let roster = blueprint.roster(phase);
        if !roster.is_empty() {
            configuration["metadata"]["annotations"][ROSTER_ANNOTATION] =
                json!(roster).to_string().into();
        }
        configuration
    })
}

/// The namespace of a Role that does not hold in the project's own.
pub(super) fn other_namespace(role: &Role) -> Option<&str> {
    role.namespace
        .as_deref()
        .filter(|namespace| *namespace != NAMESPACE_PLACEHOLDER)
}

/// A role's name once installed, before any prefix. kustomize passes every Role through one
/// namespace, where two of the same name would collide.
pub(super) fn installed_name(role: &Role) -> String {
    other_namespace(role).map_or(role.name.clone(), |namespace| {
        format!("{}-in-{namespace}", role.name)
    })
}

fn role_kind(role: &Role) -> &'static str {
    if role.namespace.is_some() {
        "Role"
    } else {
        "ClusterRole"
    }
}

fn metadata(role: &Role, name: &str, placement: &Placement) -> Value {
    let mut metadata = json!({"name": format!("{}{name}", placement.prefix)});
    if role.namespace.is_some() {
        metadata["namespace"] = other_namespace(role).unwrap_or(&placement.namespace).into();
    }
    metadata
}

/// The Role or ClusterRole, under `name`.
pub(super) fn role(role: &Role, name: &str, placement: &Placement) -> Value {
    json!({
        "apiVersion": format!("{RBAC_GROUP}/v1"),
        "kind": role_kind(role),
        "metadata": metadata(role, name, placement),
        "rules": role.rules,
    })
}

/// Grants `role` to the server's ServiceAccount.
pub(super) fn binding(role: &Role, placement: &Placement) -> Value {
    let mut metadata = metadata(role, &installed_name(role), placement);
    // By this, `make deploy` finds the bindings whose markers are gone.
    metadata["labels"] = json!({"kb-rs-source": "marker"});
    json!({
        "apiVersion": format!("{RBAC_GROUP}/v1"),
        "kind": format!("{}Binding", role_kind(role)),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC_GROUP, "kind": role_kind(role), "name": metadata["name"]},
        "subjects": [
            {
                "kind": "ServiceAccount",
                "name": service_account(placement),
                "namespace": placement.namespace,
            },
        ],
    })
}

/// The name of the server's ServiceAccount.
pub fn service_account(placement: &Placement) -> String {
    format!("{}controller-manager", placement.prefix)
}

/// Every role under its installed name, each with its binding.
pub fn access(blueprint: &Blueprint, placement: &Placement) -> Vec<Value> {
    let pair = |each| {
        [
            role(each, &installed_name(each), placement),
            binding(each, placement),
        ]
    };
    let empty = blueprint.empty_default_role();
    blueprint
        .roles
        .iter()
        .chain(&empty)
        .flat_map(pair)
        .collect()
}

/// The YAML that lets replicas write `caBundle`, and nothing else.
pub(super) fn ca_injection(inputs: &Inputs, placement: &Placement) -> Result<String> {
    let blueprint = inputs.blueprint;
    let configuration = |phase| {
        let name = format!(
            "{}{}",
            placement.prefix,
            blueprint.configuration_name(phase)
        );
        json!({
            "group": "admissionregistration.k8s.io",
            "resource": format!("{phase}webhookconfigurations"),
            "names": [name],
        })
    };
    let mut targets = vec![
        configuration(Phase::Mutating),
        configuration(Phase::Validating),
    ];
    // An empty list of names would mean every CRD.
    if !blueprint.conversions.is_empty() {
        targets.push(json!({
            "group": "apiextensions.k8s.io",
            "resource": "customresourcedefinitions",
            "names": blueprint.converted_crds(),
        }));
    }
    let context =
        json!({"prefix": placement.prefix, "namespace": placement.namespace, "targets": targets});
    inputs.template("config/generated/ca-injection.yaml", context)
}
