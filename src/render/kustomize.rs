//! The generated part of `config/default`.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Inputs, Placement, manifests, yaml_file};
use crate::model::exemption::{CONDITION_NAMES, OwnNames};
use crate::model::settings::Certs;
use crate::model::webhook::{Phase, SERVICE_PLACEHOLDER};
use crate::plan::Files;

pub fn files(inputs: &Inputs) -> Result<Files> {
    let (blueprint, placeholders) = (inputs.blueprint, Placement::placeholders());
    let (configurations, variables) = configurations(inputs)?;
    let (mut roles, mut bindings, mut roles_elsewhere) = (Vec::new(), Vec::new(), Vec::new());
    for role in &blueprint.roles {
        roles.push(manifests::role(role, &role.name, &placeholders));
        bindings.push(manifests::binding(role, &placeholders));
        if let Some(namespace) = manifests::other_namespace(role) {
            let installed = manifests::installed_name(role);
            roles_elsewhere
                .push(json!({"name": role.name, "installed": installed, "namespace": namespace}));
        }
    }
    // Beside the bindings, so that role.yaml holds just what controller-gen would write.
    if let Some(role) = blueprint.empty_default_role() {
        bindings.push(manifests::role(&role, &role.name, &placeholders));
        bindings.push(manifests::binding(&role, &placeholders));
    }
    let context = json!({
        "variables": variables,
        "memberships": blueprint.memberships(),
        "rolesElsewhere": roles_elsewhere,
        "mutating": blueprint.configuration_name(Phase::Mutating),
        "validating": blueprint.configuration_name(Phase::Validating),
    });

    let mut files = Files::new();
    let mut add = |path: &str, text| files.insert(format!("config/{path}"), text);
    let template = |path| inputs.template(&format!("config/{path}"), context.clone());
    add(
        "webhook/manifests.yaml",
        yaml_file(
            "Registers the webhooks, as their markers describe them.",
            &configurations,
        )?,
    );
    add(
        "rbac/role.yaml",
        yaml_file(
            "What `+kubebuilder:rbac` markers let the server do.",
            &roles,
        )?,
    );
    add(
        "rbac/role_binding.yaml",
        yaml_file("Gives the server its roles.", &bindings)?,
    );
    for path in [
        "generated/kustomization.yaml",
        "generated/namespace-guard.yaml",
        "generated/references.yaml",
        "rbac/kustomization.yaml",
    ] {
        add(path, template(path)?);
    }
    if inputs.settings.certs == Certs::SelfManaged {
        let injection = manifests::ca_injection(inputs, &placeholders)?;
        add("generated/ca-injection.yaml", injection);
    }
    Ok(files)
}

/// A field of an object. An overlay renames whole values by reference, but inside a CEL string
/// only a variable follows it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    name: String,
    api_version: &'static str,
    kind: &'static str,
    object: String,
    field: &'static str,
}

impl Variable {
    fn namespace(inputs: &Inputs) -> Self {
        Self {
            name: inputs.variable_name("own-namespace"),
            api_version: "v1",
            kind: "Service",
            object: SERVICE_PLACEHOLDER.to_owned(),
            field: "metadata.namespace",
        }
    }

    fn cluster_role(inputs: &Inputs, role: &str) -> Self {
        Self {
            name: inputs.variable_name(&format!("role-{role}")),
            api_version: "rbac.authorization.k8s.io/v1",
            kind: "ClusterRole",
            object: role.to_owned(),
            field: "metadata.name",
        }
    }

    fn reference(&self) -> String {
        format!("$({})", self.name)
    }
}

/// The webhook configurations, and the variables that their exemptions use.
fn configurations(inputs: &Inputs) -> Result<([Value; 2], Vec<Variable>)> {
    let (blueprint, settings) = (inputs.blueprint, inputs.settings);
    let role_reference = |role: &str| Variable::cluster_role(inputs, role).reference();
    let own = OwnNames {
        namespace_in_cel: Variable::namespace(inputs).reference(),
        ..blueprint.own_names(settings, &settings.namespace(), role_reference)
    };
    let mut configurations = manifests::configurations(blueprint, &own, &Placement::placeholders());

    let written = serde_json::to_string(&configurations)?;
    let roles = blueprint.cluster_roles(settings).into_iter();
    let mut variables = vec![Variable::namespace(inputs)];
    variables.extend(roles.map(|role| Variable::cluster_role(inputs, role)));
    variables.retain(|variable| written.contains(&variable.reference()));
    if !variables.is_empty() {
        configurations.iter_mut().for_each(escape_users_conditions);
    }
    Ok((configurations, variables))
}

/// Where kustomize expands variables, it reads `$$` as `$`.
fn escape_users_conditions(configuration: &mut Value) {
    let webhooks = configuration["webhooks"]
        .as_array_mut()
        .into_iter()
        .flatten();
    for condition in webhooks
        .filter_map(|webhook| webhook.get_mut("matchConditions")?.as_array_mut())
        .flatten()
    {
        let expression = condition["expression"].as_str().unwrap_or_default();
        if CONDITION_NAMES
            .iter()
            .all(|name| condition["name"] != *name)
            && (expression.contains("$$") || expression.contains("$("))
        {
            condition["expression"] = expression.replace('$', "$$").into();
        }
    }
}
