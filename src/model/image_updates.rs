//! `+kb-rs:imageUpdates`: a mutator of new Pods also gets each update that changes a Pod's image.
//!
//! A match condition keeps all other updates away. So a server that is down cannot stop a
//! controller from labelling a Pod, or from removing its finalizer.

use super::blueprint::Registration;
use super::catalogue::built_in;
use super::rule::{Operation, Rule};
use super::webhook::{MatchCondition, Phase};

/// The marker.
pub const MARKER: &str = "+kb-rs:imageUpdates";

pub(super) const CONDITION_NAME: &str = "kb-rs-image-updates";

/// Whether a handler with these `rules` edits a new Pod, and never sees it again. The runtime keeps
/// a Pod's updates from a mutator of all `workloads`, whatever its rules are.
pub fn suits<'a>(
    phase: Phase,
    workloads: bool,
    rules: impl Iterator<Item = &'a Rule> + Clone,
) -> bool {
    let pods = built_in("pods");
    let has = |operation| (rules.clone()).any(|it| it.names(pods) && it.has_operation(operation));
    phase == Phase::Mutating && has(Operation::Create) && (workloads || !has(Operation::Update))
}

impl Registration {
    /// The condition that goes with the rule for Pod updates.
    pub(super) fn image_condition(&self) -> Option<MatchCondition> {
        let images = |pod: &str, list: &str| {
            format!("{pod}.spec.?{list}.orValue([]).map(c, c.?image.orValue(''))")
        };
        let changes = |list| {
            format!(
                "{} != {}",
                images("object", list),
                images("oldObject", list)
            )
        };
        self.image_updates.then(|| MatchCondition {
            name: CONDITION_NAME.to_owned(),
            expression: format!(
                "request.operation != 'UPDATE' || request.resource.resource != 'pods' || \
                 has(request.subResource) || {} || {}",
                changes("containers"),
                changes("initContainers")
            ),
        })
    }
}
