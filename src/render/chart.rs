//! The data files that the Helm chart's static templates read, so that no marker becomes
//! template source.

use anyhow::Result;
use serde_json::{Value, json};

use super::{GENERATED, Inputs, Placement, crds, manifests, write_guards};
use crate::model::blueprint::Registration;
use crate::model::crd::name_of;
use crate::model::names::shorten;
use crate::model::webhook::Phase;
use crate::plan::Files;
use crate::yaml;

/// All but the CRDs, within the chart.
const DATA_FILE: &str = "generated.yaml";
/// In a subchart, because Helm leaves a subchart's files out of the release's Secret.
const CRD_FOLDER: &str = "charts/crds/generated/";

/// `_helpers.tpl` puts the release's names in place of these.
const FULL_NAME: &str = "<kb-rs:fullname>";
const NAMESPACE: &str = "<kb-rs:namespace>";

/// Leaves room for the longest full name within 253 characters.
const MAX_CONFIGURATION_NAME: usize = 205;

pub fn files(inputs: &Inputs) -> Result<Files> {
    let release = Placement {
        namespace: NAMESPACE.to_owned(),
        prefix: format!("{FULL_NAME}-"),
    };
    let mut files = Files::new();
    let mut add = |path: &str, data: Value| {
        // As JSON every string is quoted, and so stays a string whatever name is put into it.
        files.insert(
            format!("charts/{}/{path}", inputs.settings.project_name),
            format!("# {GENERATED}\n{data:#}\n"),
        )
    };
    add(DATA_FILE, data(inputs, &release)?);
    for crd in inputs.crds {
        let path = format!("{CRD_FOLDER}{}", crds::file_name(name_of(crd)));
        add(&path, installed_crd(inputs, crd, &release));
    }
    Ok(files)
}

/// Whether [`files`] may have given `path`, for a project of any name.
pub fn is_generated_place(path: &str) -> bool {
    let within = path
        .strip_prefix("charts/")
        .and_then(|it| it.split_once('/'));
    within.is_some_and(|(_, path)| path == DATA_FILE || path.starts_with(CRD_FOLDER))
}

fn data(inputs: &Inputs, release: &Placement) -> Result<Value> {
    let blueprint = inputs.blueprint;
    let own = blueprint.installed_names(inputs.settings, release);
    let name = |phase| format!("{}{}", release.prefix, blueprint.configuration_name(phase));
    let monitoring = |file: &str| {
        let path = format!("config/components/monitoring/{file}");
        yaml::parse_all::<Value>(&inputs.template(&path, json!({"name": FULL_NAME}))?)
    };
    Ok(json!({
        "mutatingConfiguration": name(Phase::Mutating),
        "validatingConfiguration": name(Phase::Validating),
        "configurations": manifests::configurations(blueprint, &own, release),
        "certManagerConfigurations": cert_manager_configurations(inputs, release),
        "handlers": Vec::from_iter(blueprint.registrations.iter().map(handler)),
        "memberships": blueprint.memberships(),
        "policy": inputs.policy,
        "rbac": manifests::access(blueprint, release),
        "caInjection": yaml::parse_all::<Value>(&manifests::ca_injection(inputs, release)?)?,
        "writeGuards": Vec::from_iter(write_guards::all(blueprint, &inputs.definitions(), &release.prefix).into_iter().map(kept)),
        "alerts": monitoring("alerts.yaml")?[0]["spec"],
        "dashboard": monitoring("dashboard.yaml")?[0]["data"],
    }))
}

/// What the chart needs in order to check a policy, and to register what it relaxes as fail-open.
fn handler(each: &Registration) -> Value {
    let service = each.webhook.client_config.service.as_ref();
    json!({
        "name": each.webhook.name,
        "path": service.and_then(|it| it.path.as_ref()).unwrap_or(&each.path),
        "mutates": each.phase == Phase::Mutating,
        "failsOpen": each.webhook.fails_open(),
        "bundle": each.bundle,
    })
}

/// One configuration for each webhook, with names that sort in call order.
///
/// cert-manager's injector becomes a co-owner of every entry in `webhooks`, and server-side apply
/// then cannot remove one. Helm can still delete a whole configuration.
fn cert_manager_configurations(inputs: &Inputs, release: &Placement) -> Vec<Value> {
    // A value chooses the source of certificates, whatever the project's setting is.
    let mut blueprint = inputs.blueprint.clone();
    for each in &mut blueprint.registrations {
        each.exemption.spare_certificates(&each.webhook.rules);
    }
    let own = blueprint.installed_names(inputs.settings, release);
    let (mut singles, mutators) = (Vec::new(), blueprint.roster(Phase::Mutating));
    for mut shared in manifests::configurations(&blueprint, &own, release) {
        let webhooks = shared["webhooks"].take();
        let stem = name_of(&shared).trim_start_matches(&release.prefix);
        for webhook in webhooks.as_array().into_iter().flatten() {
            let name = webhook["name"].as_str().unwrap_or_default();
            // A bundle of mutators runs in the place of its first member.
            let name = match mutators.get(name) {
                Some(members) => format!("{stem}-{}-bundle", members[0].name),
                None => format!("{stem}-{name}"),
            };
            let name = shorten(&name, MAX_CONFIGURATION_NAME, '-');
            let mut single = shared.clone();
            single["metadata"]["name"] = format!("{}{name}", release.prefix).into();
            single["webhooks"] = json!([webhook]);
            singles.push(single);
        }
    }
    singles
}

/// The CRD, marked against deletion, and wired to the converter if it has one.
fn installed_crd(inputs: &Inputs, crd: &Value, release: &Placement) -> Value {
    let mut crd = crd.clone();
    if inputs.blueprint.converted_crds().contains(name_of(&crd)) {
        let mut patch = crds::conversion_patch(name_of(&crd), release);
        crd["spec"]["conversion"] = patch["spec"]["conversion"].take();
        let annotations = patch["metadata"]["annotations"].as_object();
        for (key, value) in annotations.into_iter().flatten() {
            crd["metadata"]["annotations"][key] = value.clone();
        }
    }
    kept(crd)
}

/// `object`, with the annotations that stop Helm, Argo CD and Flux from deleting it.
fn kept(mut object: Value) -> Value {
    for (key, value) in [("helm.sh/resource-policy", "keep")]
        .into_iter()
        .chain(crds::KEPT)
    {
        object["metadata"]["annotations"][key] = value.into();
    }
    object
}
