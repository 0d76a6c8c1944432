//! What the cluster holds of a project.

use anyhow::Result;
use serde_json::Value;

use super::kubectl::Kubectl;
use super::objects::{CONFIGURATIONS, NAME_LABEL, Reference, Server, items, same_label};
use super::release::{GUARD_LABEL, Release};
use crate::input::{labels, text};
use crate::render::write_guards::CONVERTS_LABEL;

/// The objects that a plan depends on.
#[derive(Default)]
pub struct Installed {
    /// Those of the release's Namespaces that exist.
    pub(super) namespaces: Vec<Value>,
    pub(super) deployment: Option<Value>,
    /// Those of the release, and any that it had under another name.
    pub(super) configurations: Vec<Value>,
    /// Those of the release, and any others that its server converts.
    pub(super) crds: Vec<Value>,
    /// The policies that protect the objects of the release's CRDs. They are found by label, as an
    /// overlay may have renamed them.
    pub(super) guards: Vec<Value>,
    /// Those that `+kubebuilder:rbac` markers made, for any project.
    pub(super) bindings: Vec<Value>,
}

impl Installed {
    /// Reads what the cluster holds in the places of `release`.
    pub fn read(kubectl: &Kubectl, release: &Release) -> Result<Self> {
        let server = &release.server;
        let mut configurations = kubectl.list(CONFIGURATIONS, "")?;
        configurations.retain(|it| {
            let is_labelled = labels(it).get(NAME_LABEL) == Some(&release.project);
            Reference::of(it).find(&release.configurations).is_some()
                || (is_labelled && !server.callers(it).is_empty())
        });
        let mut crds: Vec<_> = release.all_crds().map(Reference::of).collect();
        crds.extend(converted_by(kubectl, server)?);
        crds.sort();
        crds.dedup();
        let mut guards = Vec::new();
        if !release.guards.is_empty() {
            guards = kubectl.list(
                "validatingadmissionpolicybindings,validatingadmissionpolicies",
                GUARD_LABEL,
            )?;
        }
        guards.retain(|it| {
            let is_alike = |own| {
                [GUARD_LABEL, CONVERTS_LABEL]
                    .iter()
                    .any(|key| same_label(own, it, key))
            };
            release.guards.iter().any(is_alike)
        });
        Ok(Self {
            guards,
            namespaces: kubectl.get(release.namespaces.iter().map(Reference::of))?,
            deployment: kubectl.get([server.reference()])?.pop(),
            crds: kubectl.get(crds)?,
            bindings: kubectl.list("clusterrolebindings,rolebindings", "kb-rs-source=marker")?,
            configurations,
        })
    }

    /// The CRDs that have objects which cannot be read without the server of `release`.
    pub fn needing_conversion(&self, kubectl: &Kubectl, release: &Release) -> Result<Vec<String>> {
        let mut needing = Vec::new();
        for crd in self
            .crds
            .iter()
            .filter(|it| !release.server.callers(it).is_empty())
        {
            let versions = items(&crd["spec"]["versions"]).iter();
            let served = versions
                .filter(|it| it["served"] == true)
                .map(|it| &it["name"]);
            let (served, stored) = (
                Vec::from_iter(served),
                items(&crd["status"]["storedVersions"]),
            );
            // The stored version can be read even if the converter is down.
            let version = served
                .iter()
                .find(|it| stored.contains(it))
                .or(served.first());
            let Some(version) = version.filter(|it| served.len() > 1 || stored != [(**it).clone()])
            else {
                continue;
            };
            let (group, plural) = (
                text(&crd["spec"]["group"]),
                text(&crd["spec"]["names"]["plural"]),
            );
            let first = format!("--raw=/apis/{group}/{}/{plural}?limit=1", text(version));
            let list: Value = serde_json::from_str(&kubectl.run(&["get", &first], &[])?)?;
            if !items(&list["items"]).is_empty() {
                needing.push(Reference::of(crd).name);
            }
        }
        Ok(needing)
    }
}

/// The webhook configurations of `project`, whatever installed them.
pub fn configurations_of(kubectl: &Kubectl, project: &str) -> Result<Vec<Value>> {
    kubectl.list(CONFIGURATIONS, &format!("{NAME_LABEL}={project}"))
}

/// A line for each CRD: its name, a space, and the field at `path`. Whole CRDs run to many megabytes.
pub(super) fn field_of_each_crd(kubectl: &Kubectl, path: &str) -> Result<String> {
    let output = format!(
        r#"--output=jsonpath={{range .items[*]}}{{.metadata.name}} {{{path}}}{{"\n"}}{{end}}"#
    );
    kubectl.run(&["get", "customresourcedefinitions", &output], &[])
}

/// The CRDs that send their conversions to `server`.
pub(super) fn converted_by(kubectl: &Kubectl, server: &Server) -> Result<Vec<Reference>> {
    let lines = field_of_each_crd(kubectl, ".spec.conversion.webhook.clientConfig")?;
    let ours = (lines.lines().filter_map(|line| line.split_once(' ')))
        .filter(|(_, config)| serde_json::from_str(config).is_ok_and(|it| server.answers(&it)));
    let reference = |(name, _)| {
        Reference::new(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            name,
        )
    };
    Ok(ours.map(reference).collect())
}
