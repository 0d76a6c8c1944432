//! What a Pod asks of its node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Text;

use crate::shared::quantity::{InvalidQuantity, Quantity};
use crate::shared::resources::{self, Amounts};

impl TryFrom<&Text> for Quantity {
    type Error = InvalidQuantity;

    fn try_from(text: &Text) -> Result<Self, InvalidQuantity> {
        text.0.trim().parse()
    }
}

impl From<Quantity> for Text {
    fn from(quantity: Quantity) -> Self {
        Self(quantity.to_string())
    }
}

/// What the scheduler reserves for a Pod, by resource. It counts init containers, sidecars,
/// Pod-level resources and overhead.
///
/// A missing request defaults to its limit, so a template gives the answer that its Pods will.
pub fn pod_requests(spec: &PodSpec) -> Result<Amounts, InvalidQuantity> {
    let mut totals = peak(spec, |resources| {
        let mut amounts = limits(resources)?;
        amounts.extend(requests(resources)?);
        Ok(amounts)
    })?;
    for (name, limit) in limits(spec.resources.as_ref())? {
        if name.starts_with("hugepages-") || !totals.contains_key(&name) {
            totals.insert(name, limit);
        }
    }
    totals.extend(requests(spec.resources.as_ref())?);
    resources::add(&mut totals, read(spec.overhead.as_ref())?);
    Ok(totals)
}

/// The most that a Pod may use, by resource, counted as in [`pod_requests`].
///
/// `cpu` or `memory` is absent if it has no bound: some container has no limit, and the Pod has none.
pub fn pod_limits(spec: &PodSpec) -> Result<Amounts, InvalidQuantity> {
    let mut totals = peak(spec, limits)?;
    for container in (spec.containers.iter()).chain(spec.init_containers.iter().flatten()) {
        let own = limits(container.resources.as_ref())?;
        for name in ["cpu", "memory"] {
            if !own.contains_key(name) {
                totals.remove(name);
            }
        }
    }
    totals.extend(limits(spec.resources.as_ref())?);
    let mut overhead = read(spec.overhead.as_ref())?;
    overhead.retain(|name, _| totals.contains_key(name));
    resources::add(&mut totals, overhead);
    Ok(totals)
}

fn peak(
    spec: &PodSpec,
    amounts: impl Fn(Option<&ResourceRequirements>) -> Result<Amounts, InvalidQuantity>,
) -> Result<Amounts, InvalidQuantity> {
    let of = |container: &Container| amounts(container.resources.as_ref());
    let containers: Result<Vec<_>, _> = spec.containers.iter().map(of).collect();
    let init_containers: Result<Vec<_>, InvalidQuantity> = (spec.init_containers.iter().flatten())
        .map(|it| Ok((it.restart_policy.as_deref() == Some("Always"), of(it)?)))
        .collect();
    Ok(resources::peak(containers?, init_containers?))
}

fn requests(resources: Option<&ResourceRequirements>) -> Result<Amounts, InvalidQuantity> {
    read(resources.and_then(|it| it.requests.as_ref()))
}

/// To the kubelet, a limit of zero is no limit.
fn limits(resources: Option<&ResourceRequirements>) -> Result<Amounts, InvalidQuantity> {
    let mut amounts = read(resources.and_then(|it| it.limits.as_ref()))?;
    amounts.retain(|_, limit| *limit != Quantity::default());
    Ok(amounts)
}

fn read(list: Option<&BTreeMap<String, Text>>) -> Result<Amounts, InvalidQuantity> {
    (list.into_iter().flatten())
        .map(|(name, text)| Ok((name.clone(), text.try_into()?)))
        .collect()
}
