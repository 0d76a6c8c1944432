//! Keeps `kubectl debug` from getting round a rule that looks only at `spec.containers`.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{EphemeralContainer, PodTemplateSpec};

use crate::handler::{Request, as_container};
use crate::json::DecodeError;

/// A Pod whose new ephemeral containers have been moved to the end of `spec.containers`.
pub(super) struct AsRegularContainers {
    pub(super) template: PodTemplateSpec,
    /// How many containers really are regular.
    regular: usize,
    /// The index in `spec.ephemeralContainers` of each that follows those.
    moved: Vec<usize>,
}

impl AsRegularContainers {
    /// `None` if the request adds no ephemeral container.
    #[inline]
    pub(super) fn of(
        pod: &PodTemplateSpec,
        request: &Request<PodTemplateSpec>,
    ) -> Result<Option<Box<Self>>, DecodeError> {
        let ephemeral = ephemeral_containers(pod);
        if ephemeral.is_empty() {
            return Ok(None);
        }
        // Kubernetes lets no ephemeral container change, so a known name is a known container.
        let known: HashSet<_> = request
            .old_object()?
            .into_iter()
            .flat_map(ephemeral_containers)
            .map(|old| &old.name)
            .collect();
        let moved: Vec<_> = (0..ephemeral.len())
            .filter(|&index| !known.contains(&ephemeral[index].name))
            .collect();
        if moved.is_empty() {
            return Ok(None);
        }
        let mut template = pod.clone();
        let spec = template.spec.get_or_insert_default();
        let regular = spec.containers.len();
        spec.ephemeral_containers = None;
        spec.containers
            .extend(moved.iter().map(|&index| as_container(&ephemeral[index])));
        Ok(Some(Box::new(Self {
            template,
            regular,
            moved,
        })))
    }

    /// The path in the real Pod of a field of [`Self::template`].
    pub(super) fn true_path(&self, field: &str) -> String {
        let moved = || {
            let (index, rest) = field.strip_prefix("spec.containers[")?.split_once(']')?;
            let index = self
                .moved
                .get(index.parse::<usize>().ok()?.checked_sub(self.regular)?)?;
            Some(format!("spec.ephemeralContainers[{index}]{rest}"))
        };
        moved().unwrap_or_else(|| field.to_owned())
    }
}

fn ephemeral_containers(pod: &PodTemplateSpec) -> &[EphemeralContainer] {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.ephemeral_containers.as_deref())
        .unwrap_or_default()
}
