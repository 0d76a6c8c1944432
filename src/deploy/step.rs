//! One thing to do to a cluster.

use std::fmt;

use serde_json::Value;

use super::objects::Reference;

/// The field manager of `kubectl apply --server-side`. Any other would conflict with that command
/// over the lists in which the API server fills in defaults, such as a webhook's rules.
const KUBECTL: &str = "kubectl";

/// An action, and what it is for.
#[derive(Debug, PartialEq)]
pub struct Step {
    /// In words for the user.
    pub purpose: String,
    pub(super) action: Action,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// A server-side apply, which has no limit on an object's size.
    Apply {
        objects: Vec<Value>,
        manager: String,
    },
    Patch {
        target: Reference,
        kind: PatchKind,
        patch: Value,
    },
    /// A merge patch that points a CRD at the server. Its `caBundle` is added when it is taken.
    TakeOver {
        target: Reference,
        patch: Value,
    },
    Delete(Vec<Reference>),
    AwaitRollout(Vec<Reference>),
    /// Waits for replaced replicas to stop taking calls.
    AwaitDrain,
    /// Sees to it that whatever in these objects calls the server has a `caBundle`.
    Trust(Vec<Reference>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PatchKind {
    Merge,
    Strategic,
    Json,
}

impl Step {
    /// The step, unless it has nothing to act on.
    pub(super) fn new(purpose: impl Into<String>, action: Action) -> Option<Self> {
        let purpose = purpose.into();
        (action == Action::AwaitDrain || !action.targets().is_empty())
            .then_some(Self { purpose, action })
    }

    pub(super) fn apply(purpose: &str, objects: Vec<Value>) -> Option<Self> {
        let manager = KUBECTL.into();
        Self::new(purpose, Action::Apply { objects, manager })
    }

    pub(super) fn delete<'a>(
        purpose: &str,
        objects: impl IntoIterator<Item = &'a Value>,
    ) -> Option<Self> {
        Self::new(
            purpose,
            Action::Delete(objects.into_iter().map(Reference::of).collect()),
        )
    }
}

impl Action {
    pub(super) fn targets(&self) -> Vec<Reference> {
        match self {
            Self::Apply { objects, .. } => objects.iter().map(Reference::of).collect(),
            Self::Patch { target, .. } | Self::TakeOver { target, .. } => vec![target.clone()],
            Self::Delete(targets) | Self::AwaitRollout(targets) | Self::Trust(targets) => {
                targets.clone()
            }
            Self::AwaitDrain => Vec::new(),
        }
    }
}

/// The purpose, then each object on a line of its own.
impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.purpose)?;
        (self.action.targets().iter()).try_for_each(|target| write!(formatter, "\n     {target}"))
    }
}
