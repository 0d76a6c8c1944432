//! Adding up what a Pod's containers ask for.

use std::collections::BTreeMap;

use super::quantity::Quantity;

/// Quantities by the name of their resource, such as `memory`.
pub type Amounts = BTreeMap<String, Quantity>;

/// The most of each resource that the containers which run at one time ask for. The
/// `init_containers` come in order, each after whether it is a sidecar.
pub fn peak(
    containers: impl IntoIterator<Item = Amounts>,
    init_containers: impl IntoIterator<Item = (bool, Amounts)>,
) -> Amounts {
    let (mut running, mut sidecars, mut peaks) = (Amounts::new(), Amounts::new(), Vec::new());
    for amounts in containers {
        add(&mut running, amounts);
    }
    for (is_sidecar, amounts) in init_containers {
        if is_sidecar {
            add(&mut running, amounts.clone());
            add(&mut sidecars, amounts);
        } else {
            peaks.extend(amounts.into_iter().map(|(name, own)| {
                let sum = match sidecars.get(&name) {
                    Some(earlier) => own + earlier.clone(),
                    None => own,
                };
                (name, sum)
            }));
        }
    }
    for (name, peak) in peaks {
        if running.get(&name).is_none_or(|total| *total < peak) {
            running.insert(name, peak);
        }
    }
    running
}

/// Adds `more` to `totals`.
pub fn add(totals: &mut Amounts, more: Amounts) {
    for (name, amount) in more {
        let sum = match totals.remove(&name) {
            Some(earlier) => earlier + amount,
            None => amount,
        };
        totals.insert(name, sum);
    }
}
