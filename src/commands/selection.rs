//! The flags that say which handlers `create webhook` and `delete webhook` mean.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::Switch;
use crate::input;
use crate::model::blueprint::Blueprint;
use crate::model::catalogue::{Resource, is_built_in};
use crate::model::lookup::{Found, Known, Query};
use crate::model::names::{Domain, Group, Kind, Label, Plural, Version};
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Subject};
use crate::model::webhook::Phase;
use crate::plan::MAX_FILE_SIZE;
use crate::project::add::Spoke;
use crate::scaffold::imported::Imported;

#[derive(Args)]
pub struct Selection {
    /// The API group: apps, core, networking, cert-manager.io [default: the kind's only group]
    #[arg(long)]
    group: Option<Group>,
    /// The API version. With --conversion, this is the hub: the version that the others convert to
    /// and from [default: the kind's preferred version]
    #[arg(long)]
    version: Option<Version>,
    /// The kind, or its plural or short name. To get one untyped handler for several kinds, join
    /// them with commas
    #[arg(long, value_delimiter = ',', required_unless_present_any = ["workloads", "crd"])]
    kind: Vec<Kind>,
    /// The resource's plural name, for a kind that kb-rs does not know [default: a guess, which is
    /// printed]
    #[arg(long)]
    plural: Option<Plural>,
    /// A domain to add to --group, as in kubebuilder. For example, `--group cert-manager` with the
    /// domain `io` means cert-manager.io
    #[arg(long, value_name = "DOMAIN", requires = "group")]
    external_api_domain: Option<Domain>,
    /// Take the group, kind, plural, scope and Rust types from this CRD
    #[arg(long, value_name = "FILE")]
    crd: Option<PathBuf>,
    /// A subresource of the kind: scale, status, eviction, exec, ephemeralcontainers, …
    #[arg(long, value_name = "NAME")]
    subresource: Option<Label>,
    /// One handler for the Pod template of every built-in kind that has one
    #[arg(long, requires = "name", conflicts_with_all = ["group", "version", "kind", "plural", "crd", "subresource", "conversion"])]
    workloads: bool,
    /// The handler's name, so that one kind can have several handlers. It is added to the path
    #[arg(long)]
    name: Option<Label>,
    /// Select the mutating handler [default: both handlers]
    #[arg(long, switch())]
    defaulting: Option<bool>,
    /// Select the validating handler [default: both handlers]
    #[arg(long, switch())]
    programmatic_validation: Option<bool>,
    /// Select the conversions between --version and each --spoke
    #[arg(long, switch(), conflicts_with = "subresource")]
    conversion: Option<bool>,
    /// The versions to convert to and from the hub, joined by commas. If kb-rs cannot find a
    /// version's Rust type, write VERSION=TYPE
    #[arg(long, value_name = "VERSION", value_delimiter = ',', value_parser = parse_spoke, requires = "conversion")]
    pub spoke: Vec<Spoke>,
}

fn parse_spoke(text: &str) -> Result<Spoke> {
    let (version, rust_type) = text
        .split_once('=')
        .map_or((text, None), |(version, path)| (version, Some(path)));
    Ok(Spoke {
        version: version.parse()?,
        rust_type: rust_type.map(str::parse).transpose()?,
    })
}

impl Selection {
    pub fn converts(&self) -> bool {
        self.conversion == Some(true)
    }

    /// The CRD that `--crd` names.
    pub fn imported(&self) -> Result<Option<Imported>> {
        let Some(path) = &self.crd else {
            return Ok(None);
        };
        ensure!(
            self.kind.len() <= 1,
            "--crd gives the types of one kind; pass one --kind, or leave --crd out"
        );
        let objects = input::read_file(path, MAX_FILE_SIZE)?;
        Imported::pick(&objects, self.kind.first(), self.version.as_ref())
            .map(Some)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    /// The resource that each `--kind` means; none for `--workloads`.
    pub fn resources(
        &self,
        settings: &Settings,
        blueprint: &Blueprint,
        imported: Option<&Resource>,
    ) -> Result<Vec<Found>> {
        let known = Known::new(
            &settings.domain,
            blueprint
                .kinds
                .iter()
                .map(|kind| &kind.resource)
                .chain(imported),
        );
        let mut group = match (&self.group, &self.external_api_domain) {
            (Some(group), Some(domain)) => Some(group.under(domain)?),
            (group, _) => group.clone(),
        };
        let (mut version, mut kinds) = (self.version.clone(), self.kind.clone());
        if let Some(imported) = imported {
            if let Some(group) = group
                .filter(|group| !format!("{}.", imported.group).starts_with(&format!("{group}.")))
            {
                bail!(
                    "the CRD's group is {}, not {}; leave --group out",
                    imported.group,
                    group.spoken()
                );
            }
            (group, version, kinds) = (
                Some(imported.group.clone()),
                Some(imported.version.clone()),
                vec![imported.kind.clone()],
            );
        }
        ensure!(
            kinds.len() <= 1 || self.plural.is_none(),
            "--plural is for one kind; pass one --kind, and add the others to the marker"
        );
        let subresource = self.subresource.as_ref().map(Label::to_string);
        let find = |kind| {
            known.find(&Query {
                group: group.clone(),
                version: version.clone(),
                kind,
                plural: self.plural.clone(),
                subresource: subresource.clone(),
            })
        };
        kinds.into_iter().map(find).collect()
    }

    /// The admission handlers that the flags name: with no flag for either, both.
    pub fn identities(&self, resources: &[Resource]) -> Result<Vec<Identity>> {
        let subject = match resources {
            [] => Subject::Workloads,
            [one] => Subject::One(Box::new(one.clone())),
            several => Subject::Several(several.to_vec()),
        };
        let by_default = ![
            self.defaulting,
            self.programmatic_validation,
            self.conversion,
        ]
        .contains(&Some(true));
        let phases = [
            (Phase::Mutating, self.defaulting),
            (Phase::Validating, self.programmatic_validation),
        ];
        let chosen = phases
            .into_iter()
            .filter(|(_, flag)| flag.unwrap_or(by_default));
        let identities: Vec<_> = chosen
            .map(|(phase, _)| Identity {
                phase,
                subject: subject.clone(),
                name: self.name.clone(),
            })
            .collect();
        ensure!(
            !identities.is_empty() || self.converts(),
            "these flags select nothing; pass --defaulting, --programmatic-validation or \
             --conversion"
        );
        Ok(identities)
    }
}

/// The one resource whose versions `--conversion` is about.
pub fn hub(resources: &[Resource]) -> Result<&Resource> {
    match resources {
        [hub] if !is_built_in(&hub.group) => Ok(hub),
        _ => bail!(
            "--conversion is for one custom resource, as Kubernetes converts its own kinds \
             itself; pass that resource's --group, --version and --kind"
        ),
    }
}
