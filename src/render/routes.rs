//! The module lists and the route table.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::Inputs;
use crate::model::blueprint::Blueprint;
use crate::model::bundle::{self, Bundle};
use crate::model::webhook::{Enforcement, Phase};
use crate::plan::Files;

pub fn files(inputs: &Inputs) -> Result<Files> {
    let blueprint = inputs.blueprint;
    let file = |folder: &str| {
        let path = format!("src/{folder}/mod.rs");
        let context = json!({
            "modules": declarations(&blueprint.modules, &[folder.to_owned()]).trim_end(),
            "routes": routes(blueprint),
        });
        Ok((path.clone(), inputs.template(&path, context)?))
    };
    let has_api = blueprint.modules.iter().any(|module| module[0] == "api");
    let folders = has_api.then_some("api").into_iter().chain(["webhooks"]);
    folders.map(file).collect()
}

/// The `pub mod` lines for what is directly in `parent`; a folder becomes an inline module.
fn declarations(modules: &BTreeSet<Vec<String>>, parent: &[String]) -> String {
    let indent = "    ".repeat(parent.len() - 1);
    let within = modules
        .range(parent.to_vec()..)
        .take_while(|module| module.starts_with(parent));
    let declare = |module: &Vec<String>| match declarations(modules, module) {
        inner if inner.is_empty() => format!("{indent}pub mod {};\n", module[parent.len()]),
        inner => format!(
            "{indent}pub mod {} {{\n{inner}{indent}}}\n",
            module[parent.len()]
        ),
    };
    within
        .filter(|module| module.len() == parent.len() + 1)
        .map(declare)
        .collect()
}

/// The calls that build the table. Paths are checked names, and `{:?}` quotes them as Rust does.
fn routes(blueprint: &Blueprint) -> Vec<String> {
    let mut served = BTreeSet::new();
    let mut calls = Vec::new();
    for registration in blueprint
        .registrations
        .iter()
        .filter(|registration| served.insert(&registration.path))
    {
        let suffix = if registration.workloads {
            "_workloads"
        } else {
            ""
        };
        let warn_only = if registration.enforcement == Enforcement::Warn {
            ".warn_only()"
        } else {
            ""
        };
        calls.push(format!(
            ".{}{suffix}({:?}, {}){warn_only}",
            registration.phase,
            registration.path,
            registration.handler[1..].join("::")
        ));
        let callers = || (blueprint.registrations.iter()).filter(|it| it.path == registration.path);
        let names: Vec<_> = callers().map(|it| &it.webhook.name).collect();
        calls.push(format!("    .named(&{names:?})"));
        if callers().any(|it| it.image_updates) {
            calls.push("    .with_image_updates()".to_owned());
        }
        let owners = blueprint.trusted_owners(&registration.path);
        let kinds: Vec<_> = owners.iter().map(|owner| &*owner.kind).collect();
        if !kinds.is_empty() {
            calls.push(format!("    .trusting_owners(&{kinds:?})"));
        }
    }
    for (Bundle { path, .. }, members) in blueprint.bundles() {
        let paths = Vec::from_iter(members.iter().map(|it| &it.path));
        calls.push(match members[0].phase {
            Phase::Validating => format!(".validating_bundle({path:?}, &{paths:?})"),
            Phase::Mutating => {
                let rounds = bundle::rounds(&members[0].webhook);
                format!(".mutating_bundle({path:?}, &{paths:?}, {rounds})")
            }
        });
        calls.extend(bundle::fails_open(members).then(|| "    .failing_open()".to_owned()));
    }
    calls.extend(
        blueprint
            .conversions
            .iter()
            .map(|conversion| format!(".converting(crate::{})", conversion.function.join("::"))),
    );
    let settings = blueprint.settings_type.iter();
    calls.extend(settings.map(|path| format!(".with_settings::<crate::{}>()", path.join("::"))));
    let own_types = blueprint
        .kinds
        .iter()
        .filter(|kind| kind.is_own)
        .filter_map(|kind| kind.resource.rust_type.as_ref());
    calls.extend(own_types.map(|path| format!(".defining::<{path}>()")));
    calls
}
