//! The generated part of `config/default`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Inputs, Placement, manifests, yaml_file};
use crate::model::exemption::{CONDITION_NAMES, OwnNames};
use crate::model::settings::Certs;
use crate::model::webhook::{NAMESPACE_PLACEHOLDER, Phase, SERVICE_PLACEHOLDER};
use crate::plan::Files;

pub fn files(inputs: &Inputs) -> Result<Files> {
    let Inputs {
        blueprint,
        settings,
        ..
    } = inputs;
    let placeholders = Placement {
        namespace: NAMESPACE_PLACEHOLDER.to_owned(),
        prefix: String::new(),
    };

    // An overlay renames whole values by reference. Inside a CEL string only a variable follows it.
    let variable = |name: &str| {
        format!("{}_{name}", settings.project_name)
            .to_ascii_uppercase()
            .replace(['-', '.'], "_")
    };
    let own = OwnNames {
        namespace_in_cel: format!("$({})", variable("own-namespace")),
        ..blueprint.own_names(settings, NAMESPACE_PLACEHOLDER, |name| {
            format!("$({})", variable(&format!("role-{name}")))
        })
    };
    let mut configurations = manifests::configurations(blueprint, &own, &placeholders);
    let written = serde_json::to_string(&configurations)?;
    let mut variables = vec![
        json!({"name": variable("own-namespace"), "apiVersion": "v1", "kind": "Service", "object": SERVICE_PLACEHOLDER, "field": "metadata.namespace"}),
    ];
    variables.extend(blueprint.cluster_roles(settings).into_iter().map(|name| {
        json!({"name": variable(&format!("role-{name}")), "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "object": name, "field": "metadata.name"})
    }));
    variables.retain(|each| {
        written.contains(&format!("$({})", each["name"].as_str().unwrap_or_default()))
    });
    if !variables.is_empty() {
        configurations.iter_mut().for_each(escape_users_conditions);
    }

    let roles: Vec<_> = blueprint
        .roles
        .iter()
        .map(|role| manifests::role(role, &role.name, &placeholders))
        .collect();
    let bindings: Vec<_> = blueprint
        .roles
        .iter()
        .map(|role| manifests::binding(role, &placeholders))
        .collect();
    let elsewhere = blueprint.roles.iter().filter_map(|role| Some(json!({"name": role.name, "installed": manifests::installed_name(role), "namespace": manifests::other_namespace(role)?})));
    let context = json!({
        "variables": variables,
        "rolesElsewhere": elsewhere.collect::<Vec<_>>(),
        "mutating": blueprint.configuration_name(Phase::Mutating),
        "validating": blueprint.configuration_name(Phase::Validating),
    });

    let mut files = Files::from([
        (
            "config/webhook/manifests.yaml".to_owned(),
            yaml_file(&configurations)?,
        ),
        ("config/rbac/role.yaml".to_owned(), yaml_file(&roles)?),
        (
            "config/rbac/role_binding.yaml".to_owned(),
            yaml_file(&bindings)?,
        ),
    ]);
    let references = (!variables.is_empty()).then_some("config/generated/references.yaml");
    for path in [
        "config/generated/kustomization.yaml",
        "config/rbac/kustomization.yaml",
    ]
    .into_iter()
    .chain(references)
    {
        files.insert(path.to_owned(), inputs.template(path, context.clone())?);
    }
    if settings.certs == Certs::SelfManaged {
        files.insert(
            "config/generated/ca-injection.yaml".to_owned(),
            manifests::ca_injection(inputs, &placeholders)?,
        );
    }
    Ok(files)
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
