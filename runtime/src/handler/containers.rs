//! The containers of a Pod template, whichever list they are in.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::{Container, EphemeralContainer, PodTemplateSpec};

/// Every init, regular and ephemeral container, each with its field path, such as
/// `spec.initContainers[0]`.
///
/// ```
/// # use k8s_openapi::api::core::v1::PodTemplateSpec;
/// # use kb_runtime::prelude::*;
/// fn missing_images(template: &PodTemplateSpec) -> Vec<FieldError> {
///     all_containers(template)
///         .filter(|(_, container)| container.image.is_none())
///         .map(|(path, _)| FieldError::required(format!("{path}.image"), "name an image"))
///         .collect()
/// }
/// ```
pub fn all_containers(
    template: &PodTemplateSpec,
) -> impl Iterator<Item = (String, Cow<'_, Container>)> {
    template.spec.iter().flat_map(|spec| {
        let init = spec.init_containers.iter().flatten().map(Cow::Borrowed);
        let regular = spec.containers.iter().map(Cow::Borrowed);
        let ephemeral = spec
            .ephemeral_containers
            .iter()
            .flatten()
            .map(as_container)
            .map(Cow::Owned);
        with_paths("initContainers", init)
            .chain(with_paths("containers", regular))
            .chain(with_paths("ephemeralContainers", ephemeral))
    })
}

/// Every init and regular container, to edit, each with its field path. Nothing that a workloads
/// mutator is given has ephemeral containers: they are only ever added to running Pods.
pub fn containers_mut(
    template: &mut PodTemplateSpec,
) -> impl Iterator<Item = (String, &mut Container)> {
    template.spec.iter_mut().flat_map(|spec| {
        with_paths("initContainers", spec.init_containers.iter_mut().flatten())
            .chain(with_paths("containers", spec.containers.iter_mut()))
    })
}

fn with_paths<T>(
    list: &'static str,
    containers: impl Iterator<Item = T>,
) -> impl Iterator<Item = (String, T)> {
    containers
        .enumerate()
        .map(move |(index, container)| (format!("spec.{list}[{index}]"), container))
}

/// Goes through JSON, because the fields differ between Kubernetes versions.
#[inline]
pub(crate) fn as_container(ephemeral: &EphemeralContainer) -> Container {
    serde_json::to_value(ephemeral)
        .and_then(serde_json::from_value)
        .expect("an ephemeral container has every field of a container")
}
