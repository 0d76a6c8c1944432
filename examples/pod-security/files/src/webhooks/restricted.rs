//! What the restricted standard adds to baseline. Each message starts with the name of its control.

use k8s_openapi::api::core::v1::{PodTemplateSpec, SecurityContext, Volume};
use kb_runtime::prelude::*;

use super::baseline::security_contexts;

pub fn violations(template: &PodTemplateSpec) -> Vec<FieldError> {
    let Some(spec) = &template.spec else {
        return Vec::new();
    };
    let mut errors = Vec::new();
    for (index, volume) in spec.volumes.iter().flatten().enumerate() {
        if !has_allowed_type(volume) {
            let field = format!("spec.volumes[{index}]");
            let message = format!("Volume Types: the type of {} is not allowed", volume.name);
            errors.push(FieldError::forbidden(field, message));
        }
    }

    let contexts = security_contexts(template);
    for (path, context) in &contexts {
        if context.run_as_user == Some(0) {
            let message = "Running as Non-root user: 0 is not allowed";
            errors.push(FieldError::forbidden(format!("{path}.runAsUser"), message));
        }
        if context.run_as_non_root == Some(false) {
            let field = format!("{path}.runAsNonRoot");
            let message = "Running as Non-root: false is not allowed";
            errors.push(FieldError::forbidden(field, message));
        }
    }

    let is_windows = spec.os.as_ref().is_some_and(|os| os.name == "windows");
    let (pod, containers) = (&contexts[0].1, &contexts[1..]);
    for (path, context) in containers {
        if context.run_as_non_root.or(pod.run_as_non_root).is_none() {
            let field = format!("{path}.runAsNonRoot");
            let message = "Running as Non-root: set it to true, here or for the Pod";
            errors.push(FieldError::required(field, message));
        }
        if !is_windows {
            errors.extend(on_linux(path, context, pod));
        }
    }
    errors
}

fn has_allowed_type(volume: &Volume) -> bool {
    volume.config_map.is_some()
        || volume.csi.is_some()
        || volume.downward_api.is_some()
        || volume.empty_dir.is_some()
        || volume.ephemeral.is_some()
        || volume.image.is_some()
        || volume.persistent_volume_claim.is_some()
        || volume.projected.is_some()
        || volume.secret.is_some()
}

/// The controls that do not apply to a Windows container.
fn on_linux(path: &str, context: &SecurityContext, pod: &SecurityContext) -> Vec<FieldError> {
    let mut errors = Vec::new();
    let at = |field: &str| format!("{path}.{field}");
    if context.allow_privilege_escalation != Some(false) {
        let field = at("allowPrivilegeEscalation");
        let message = "Privilege Escalation: set it to false";
        errors.push(FieldError::required(field, message));
    }
    // Baseline has checked the profiles that are set.
    if context.seccomp_profile.is_none() && pod.seccomp_profile.is_none() {
        let message = "Seccomp: set it to RuntimeDefault or Localhost, here or for the Pod";
        errors.push(FieldError::required(at("seccompProfile.type"), message));
    }
    let capabilities = context.capabilities.clone().unwrap_or_default();
    if !capabilities.drop.iter().flatten().any(|name| name == "ALL") {
        let message = "Capabilities: drop ALL";
        errors.push(FieldError::required(at("capabilities.drop"), message));
    }
    for name in capabilities.add.iter().flatten() {
        if name != "NET_BIND_SERVICE" {
            let message = format!("Capabilities: add only NET_BIND_SERVICE, not {name}");
            errors.push(FieldError::forbidden(at("capabilities.add"), message));
        }
    }
    errors
}
