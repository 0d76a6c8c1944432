//! What is to be installed: the project as kustomize renders it, sorted by the part that each object plays.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::kubectl::kustomize;
use super::objects::{CONVERTER, Reference, Server, is_configuration, items, path_of};
use crate::input::text;
use crate::model::blueprint::Blueprint;
use crate::model::bundle;
use crate::model::crd::is_crd;
use crate::model::exemption::NAMESPACE_NAME_LABEL;
use crate::project::policy::PolicyFile;
use crate::shared::policy::{Mode, Policy};

/// The label of a policy that protects the objects of a CRD. An overlay's renaming leaves it alone.
pub(super) const GUARD_LABEL: &str = "kb-rs-guards";
const CRD_FOLDERS: [&str; 2] = ["config/crd", "config/crd/foreign"];

/// A reference to a container image.
#[derive(Clone, Debug)]
pub struct Image(String);

impl FromStr for Image {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._:/@-".contains(c)),
            "this is not an image reference; write one such as registry.example.com/hooks:1"
        );
        Ok(Self(text.into()))
    }
}

/// A project's objects.
#[derive(Clone, Debug)]
pub struct Release {
    pub(super) project: String,
    pub(super) namespaces: Vec<Value>,
    pub(super) crds: Vec<Value>,
    pub(super) guards: Vec<Value>,
    /// Other people's CRDs, of which only the conversion is the project's.
    pub(super) foreign_crds: Vec<Value>,
    /// What the server needs, and whatever else an overlay adds.
    pub(super) others: Vec<Value>,
    pub(super) server: Server,
    /// Its webhook configurations.
    pub configurations: Vec<Value>,
}

impl Release {
    /// Renders the kustomization `config` of the `project` at `root`, and its CRDs.
    pub fn render(root: &Path, project: &str, config: &Path) -> Result<Self> {
        let mut objects = kustomize(root, config)?;
        for folder in CRD_FOLDERS.map(Path::new) {
            if root.join(folder).join("kustomization.yaml").is_file() {
                objects.extend(kustomize(root, folder)?);
            }
        }
        Self::new(project, objects).with_context(|| format!("cannot install {}", config.display()))
    }

    pub(super) fn new(project: &str, objects: Vec<Value>) -> Result<Self> {
        let servers = |project| {
            Vec::from_iter(
                objects
                    .iter()
                    .filter_map(|it| Server::new(it, project, &objects)),
            )
        };
        // An overlay may hold other projects too, or may have changed this one's label.
        let named = Some(servers(project)).filter(|found| !found.is_empty());
        let Ok([server]) = <[_; 1]>::try_from(named.unwrap_or_else(|| servers(""))) else {
            bail!(
                "it must have one Deployment of {project}, with a container that has the argument \
                 --webhook-port; list config/default once among its resources"
            );
        };
        let mut release = Self {
            project: project.into(),
            namespaces: Vec::new(),
            crds: Vec::new(),
            guards: Vec::new(),
            foreign_crds: Vec::new(),
            others: Vec::new(),
            configurations: Vec::new(),
            server,
        };
        let mut seen = BTreeSet::new();
        let services: Vec<_> = objects
            .iter()
            .filter(|it| it["kind"] == "Service")
            .map(Reference::of)
            .collect();
        for mut object in objects {
            let reference = Reference::of(&object);
            let guarded = object["metadata"]["labels"][GUARD_LABEL].as_str();
            let crd = guarded.or(is_crd(&object).then_some(&*reference.name));
            // A CRD or guard that an overlay brings comes first, and stands in for that in config/crd.
            if crd.is_some_and(|crd| !seen.insert((reference.kind.clone(), crd.to_owned())))
                || reference == release.server.reference()
            {
                continue;
            }
            check_place(&object, &services)?;
            check_own_exemption(&object, &release)?;
            let part = match &*reference.kind {
                "Namespace" => &mut release.namespaces,
                _ if guarded.is_some() => &mut release.guards,
                _ if is_configuration(&object) => &mut release.configurations,
                _ if !is_crd(&object) => &mut release.others,
                _ if object["spec"]["names"].is_null() => &mut release.foreign_crds,
                _ => &mut release.crds,
            };
            // An overlay's `namespace:` reaches the kinds that kustomize does not know to have none.
            if reference.kind.starts_with("ValidatingAdmissionPolicy")
                && let Some(metadata) = object["metadata"].as_object_mut()
            {
                metadata.shift_remove("namespace");
            }
            part.push(object);
        }
        Ok(release)
    }

    /// Makes the server run `image`.
    pub fn set_image(&mut self, Image(image): &Image) {
        self.server.container_mut()["image"] = image.as_str().into();
    }

    /// The policy that its server is given, if any.
    pub fn policy_file(&self) -> Result<Option<PolicyFile>> {
        self.server.policy(&self.others)
    }

    /// Registers the webhooks of `blueprint` that `policy` relaxes as fail-open. For a bundle, it
    /// must relax every member. Refuses a bundle whose failure policy an overlay has changed.
    pub fn relax(&mut self, blueprint: &Blueprint, policy: &Policy) -> Result<()> {
        let relaxed = blueprint.relaxed_by(policy);
        let lists = self
            .configurations
            .iter_mut()
            .filter_map(|it| it.get_mut("webhooks")?.as_array_mut());
        for webhook in lists.flatten() {
            let path = path_of(&webhook["clientConfig"]);
            let fails_open = |blueprint: &Blueprint| {
                let found = blueprint
                    .bundles()
                    .find(|(it, _)| it.path == path && webhook["name"] == it.name);
                found.map(|(_, members)| bundle::fails_open(members))
            };
            ensure!(
                fails_open(blueprint).is_none_or(|it| it == (webhook["failurePolicy"] == "Ignore")),
                "the server applies the failurePolicy of the bundle {} itself, so an overlay cannot \
                 change it; change it in the markers",
                text(&webhook["name"])
            );
            if fails_open(&relaxed).unwrap_or(policy.mode(path) != Mode::Enforce) {
                webhook["failurePolicy"] = "Ignore".into();
            }
        }
        Ok(())
    }

    /// Whether it converts any CRD.
    pub fn converts(&self) -> bool {
        (self.all_crds()).any(|crd| !self.server.callers(crd).is_empty())
    }

    /// Makes the API server trust the certificates that `pem` holds.
    pub fn set_ca_bundle(&mut self, pem: &str) -> Result<()> {
        ensure!(
            !pem.contains("PRIVATE KEY"),
            "it holds a private key; give the CA's certificate alone"
        );
        ensure!(
            pem.contains("BEGIN CERTIFICATE"),
            "it holds no certificate; give the CA's certificate in PEM format"
        );
        let parts = [
            &mut self.configurations,
            &mut self.crds,
            &mut self.foreign_crds,
        ];
        for object in parts.into_iter().flatten() {
            let callers = self.server.callers(object).into_iter();
            for pointer in Vec::from_iter(callers.map(|(pointer, _)| pointer)) {
                let config = object.pointer_mut(&pointer).expect("it was just found");
                config["caBundle"] = BASE64_STANDARD.encode(pem).into();
            }
        }
        Ok(())
    }

    pub(super) fn all_crds(&self) -> impl Iterator<Item = &Value> {
        self.crds.iter().chain(&self.foreign_crds)
    }

    /// The project's own CRDs and their guards.
    pub fn definitions(&self) -> Vec<Value> {
        [&self.crds[..], &self.guards].concat()
    }

    /// All but the CRDs, in the order to apply them in.
    pub fn installation(&self) -> Vec<Value> {
        let server = std::slice::from_ref(&self.server.deployment);
        [&self.namespaces, &self.others, server, &self.configurations].concat()
    }
}

/// Refuses what an overlay has put where it cannot work.
fn check_place(object: &Value, services: &[Reference]) -> Result<()> {
    let Reference {
        namespace, name, ..
    } = Reference::of(object);
    if let Some(marked) = object["metadata"]["annotations"]["kb-rs-namespace"].as_str() {
        ensure!(
            marked == namespace,
            "{name} belongs in {marked}, but your overlay moves it to {namespace}; copy \
             config/default/namespaces.yaml there, and list it under `transformers:`"
        );
    }
    if let Some(service) = object.pointer(CONVERTER).and_then(|it| it.get("service")) {
        let converter = Reference::new(
            "v1",
            "Service",
            text(&service["namespace"]),
            text(&service["name"]),
        );
        ensure!(
            services.contains(&converter),
            "{name} would be converted by the {converter}, which is not there; add config/crd (or, \
             for another project's CRD, config/crd/foreign) to your overlay's resources"
        );
    }
    Ok(())
}

/// kustomize renames the exemption along with the Namespace, so an overlay must not remove that.
fn check_own_exemption(object: &Value, release: &Release) -> Result<()> {
    let (default, actual) = (
        format!("{}-system", release.project),
        release.server.reference().namespace,
    );
    for webhook in items(&object["webhooks"])
        .iter()
        .filter(|it| release.server.answers(&it["clientConfig"]))
    {
        let is_stale = |it: &Value| {
            let has = |name: &str| items(&it["values"]).iter().any(|it| it == name);
            it["key"] == NAMESPACE_NAME_LABEL
                && it["operator"] == "NotIn"
                && has(&default)
                && !has(&actual)
        };
        ensure!(
            !items(&webhook["namespaceSelector"]["matchExpressions"])
                .iter()
                .any(is_stale),
            "{} skips {default} and not {actual}, so it could block its own restart; keep the \
             Namespace in your overlay, and to leave it out of the output, give it the annotation \
             config.kubernetes.io/local-config: \"true\"",
            text(&webhook["name"])
        );
    }
    Ok(())
}
