//! Putting a project into the throw-away cluster, as `make deploy` would, but served from loopback.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::build::Build;
use super::server::Endpoint;
use crate::cluster::{Api, path_of, wait_until};
use crate::console;
use crate::model::blueprint::CONVERSION_PATH;
use crate::model::crd::name_of;
use crate::project::crds::IMPORTED;
use crate::render::crds::conversion_by;
use crate::render::{manifests, write_guards};

const TOKEN_LIFETIME_SECONDS: u32 = 365 * 24 * 60 * 60;

/// Objects that follow from markers, and so must go when their marker does.
#[derive(Default)]
pub struct Installed(BTreeSet<String>);

impl Installed {
    fn replace(&mut self, api: &Api, objects: &[Value]) -> Result<()> {
        let wanted = objects
            .iter()
            .map(path_of)
            .collect::<Result<BTreeSet<_>>>()?;
        self.0.extend(wanted.iter().cloned());
        objects.iter().try_for_each(|object| api.put(object))?;
        self.0
            .difference(&wanted)
            .try_for_each(|path| api.delete(path))?;
        self.0 = wanted;
        Ok(())
    }
}

/// Installs the server's ServiceAccount with the generated roles, and gives a token for it.
pub fn access(api: &Api, build: &Build, roles: &mut Installed) -> Result<String> {
    let placement = &build.placement;
    let objects = manifests::access(&build.blueprint, placement);
    let named = objects
        .iter()
        .filter_map(|object| object["metadata"]["namespace"].as_str());
    for name in named
        .chain([&*placement.namespace])
        .collect::<BTreeSet<_>>()
    {
        api.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))?;
    }
    let metadata =
        json!({"name": manifests::service_account(placement), "namespace": placement.namespace});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    api.put(&account)?;
    roles.replace(api, &objects)?;

    let request = json!({"spec": {"expirationSeconds": TOKEN_LIFETIME_SECONDS}});
    let issued = api
        .post(&format!("{}/token", path_of(&account)?), &request)?
        .into_body()?;
    let token = issued["status"]["token"].as_str();
    Ok(token.context("the API server issued no token")?.to_owned())
}

/// Installs the CRDs, with conversions going to `endpoint`, and waits until they are served.
pub fn crds(api: &Api, build: &Build, endpoint: &Endpoint) -> Result<()> {
    let converted = build.blueprint.converted_crds();
    for crd in &build.crds {
        let mut crd = crd.clone();
        crd["spec"]["conversion"] = if converted.contains(name_of(&crd)) {
            conversion_by(json!(endpoint.client_config(CONVERSION_PATH)))
        } else {
            json!({"strategy": "None", "webhook": null})
        };
        api.put(&crd)?;
    }
    for guard in write_guards::all(
        &build.blueprint,
        &Vec::from_iter(&build.crds),
        &build.placement.prefix,
    ) {
        api.put(&guard)?;
    }
    for crd in &build.crds {
        wait_until(&format!("the CRD {}", name_of(crd)), || {
            let stored = api.get(&path_of(crd)?)?;
            let mut conditions = stored["status"]["conditions"]
                .as_array()
                .into_iter()
                .flatten();
            Ok(conditions.any(|it| it["type"] == "Established" && it["status"] == "True"))
        })?;
    }
    Ok(())
}

/// Warns of each CRD that the project converts, but that is not among its files.
pub fn warn_of_missing_crds(build: &Build) {
    for name in build.blueprint.converted_crds() {
        if !build.crds.iter().any(|crd| name_of(crd) == name) {
            console::warning(format!(
                "the CRD {name} is not installed, so nothing is converted; put a copy in \
                 {IMPORTED}"
            ));
        }
    }
}

/// Registers every webhook at `endpoint`, whichever Service or URL its marker names.
pub fn webhooks(
    api: &Api,
    build: &Build,
    endpoint: &Endpoint,
    configurations: &mut Installed,
) -> Result<()> {
    let mut blueprint = build.blueprint.relaxed_by(&build.policy);
    blueprint.registrations = blueprint.registered();
    for registration in &mut blueprint.registrations {
        registration.webhook.client_config = endpoint.client_config(&registration.path);
    }
    let own = blueprint.installed_names(&build.settings, &build.placement);
    configurations.replace(
        api,
        &manifests::configurations(&blueprint, &own, &build.placement),
    )
}
