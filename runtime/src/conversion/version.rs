//! The two versions that a conversion joins.

use std::ops::Index;

use anyhow::Context;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::path::Path;
use super::schema::Schema;
use crate::shared::untyped::open_untyped;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Spoke,
    Hub,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Spoke, Self::Hub];

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Spoke => Self::Hub,
            Self::Hub => Self::Spoke,
        }
    }
}

/// One thing for the spoke and one for the hub.
pub(crate) struct Sides<T> {
    pub(crate) spoke: T,
    pub(crate) hub: T,
}

impl<T> Sides<T> {
    pub(super) fn try_from_fn(
        mut make: impl FnMut(Side) -> anyhow::Result<T>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            spoke: make(Side::Spoke)?,
            hub: make(Side::Hub)?,
        })
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Spoke => &self.spoke,
            Side::Hub => &self.hub,
        }
    }
}

/// What a Rust type says about itself.
pub(super) struct Definition {
    crd: CustomResourceDefinition,
    version: String,
}

impl Definition {
    pub(super) fn of<T: CustomResourceExt>() -> Self {
        Self {
            crd: T::crd(),
            version: T::api_resource().version,
        }
    }
}

/// One version of a custom kind.
pub(crate) struct Version {
    pub(crate) name: String,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(super) crd_name: String,
    pub(crate) schema: Schema,
    pub(super) has_status_subresource: bool,
}

impl Version {
    pub(super) fn new(Definition { crd, version: name }: &Definition) -> anyhow::Result<Self> {
        let crd_name = format!("{}.{}", crd.spec.names.plural, crd.spec.group);
        let no_schema = || format!("the type for {name} of {crd_name} has no schema");
        let version = (crd.spec.versions.iter())
            .find(|version| version.name == *name)
            .with_context(no_schema)?;
        let schema = (version.schema.as_ref())
            .and_then(|validation| validation.open_api_v3_schema.as_ref())
            .with_context(no_schema)?;
        let mut schema = serde_json::to_value(schema)?;
        open_untyped(&mut schema);
        let mut schema: Schema = serde_json::from_value(schema)?;
        // Like an embedded one, a whole object has its standard fields without declaring them.
        schema.is_embedded_resource = true;
        Ok(Self {
            name: name.clone(),
            api_version: format!("{}/{name}", crd.spec.group),
            kind: crd.spec.names.kind.clone(),
            schema,
            has_status_subresource: (version.subresources.as_ref())
                .is_some_and(|subresources| subresources.status.is_some()),
            crd_name,
        })
    }

    /// Reads a path that this version must have.
    pub(crate) fn field(&self, text: &str) -> anyhow::Result<Path> {
        let path = Path::parse(text)?;
        anyhow::ensure!(
            self.schema.at(&path).is_some(),
            "{} has no field {path}{}",
            self.name,
            suggestion(&path, [self])
        );
        Ok(path)
    }
}

/// The end of a message about a `path` that none of `versions` has.
pub(super) fn suggestion<'a>(
    path: &Path,
    versions: impl IntoIterator<Item = &'a Version>,
) -> String {
    let wanted = path.to_string();
    (versions.into_iter())
        .flat_map(|version| version.schema.paths_under(&Path::default()))
        .map(|candidate| candidate.to_string())
        .min_by_key(|candidate| strsim::damerau_levenshtein(candidate, &wanted))
        .map(|nearest| format!("; the nearest is {nearest}"))
        .unwrap_or_default()
}
