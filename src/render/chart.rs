//! The data file that the Helm chart's static templates read, so that no marker becomes
//! template source.

use anyhow::Result;
use serde_json::{Value, json};

use super::{GENERATED, Inputs, Placement, crds, manifests, write_guards};
use crate::model::crd::name_of;
use crate::model::webhook::Phase;
use crate::yaml;

/// The file's path within the chart.
pub const DATA_FILE: &str = "generated.yaml";

pub fn data(inputs: &Inputs) -> Result<String> {
    let blueprint = inputs.blueprint;
    // `_helpers.tpl` puts the release's names in place of these.
    let release = Placement {
        namespace: "<kb-rs:namespace>".to_owned(),
        prefix: "<kb-rs:fullname>-".to_owned(),
    };
    let own = blueprint.installed_names(inputs.settings, &release);
    let rbac = manifests::access(blueprint, &release);
    let converted = blueprint.converted_crds();
    let wired = |crd: &Value| {
        let mut crd = crd.clone();
        if converted.contains(name_of(&crd)) {
            let mut patch = crds::conversion_patch(name_of(&crd), &release);
            crd["spec"]["conversion"] = patch["spec"]["conversion"].take();
            for (key, value) in patch["metadata"]["annotations"]
                .as_object()
                .into_iter()
                .flatten()
            {
                crd["metadata"]["annotations"][key] = value.clone();
            }
        }
        crd
    };
    // Listed with the CRDs, as they come and go together.
    let guards = write_guards::all(blueprint, &release.prefix);
    let data = json!({
        "mutatingConfiguration": format!("{}{}", release.prefix, blueprint.configuration_name(Phase::Mutating)),
        "validatingConfiguration": format!("{}{}", release.prefix, blueprint.configuration_name(Phase::Validating)),
        "configurations": manifests::configurations(blueprint, &own, &release),
        "rbac": rbac,
        "caInjection": yaml::parse_all::<Value>(&manifests::ca_injection(inputs, &release)?)?,
        "crds": inputs.crds.iter().map(wired).chain(guards).collect::<Vec<_>>(),
    });
    // As JSON every string is quoted, and so stays a string whatever name is put into it.
    Ok(format!("# {GENERATED}\n{data:#}\n"))
}
