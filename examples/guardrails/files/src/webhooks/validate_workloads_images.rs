use k8s_openapi::api::core::v1::PodTemplateSpec;
use kb_runtime::Image;
use kb_runtime::prelude::*;

use super::settings::Settings;
use crate::state::State;

// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods;podtemplates;replicationcontrollers,verbs=create;update,versions=v1,name=validate-workloads-images.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods/ephemeralcontainers,verbs=update,versions=v1,name=validate-workloads-images.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=daemonsets;deployments;replicasets;statefulsets,verbs=create;update,versions=v1,name=validate-workloads-images.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups=batch,resources=cronjobs;jobs,verbs=create;update,versions=v1,name=validate-workloads-images.guardrails.example.com,admissionReviewVersions=v1
// +kb-rs:workloads
// +kb-rs:bundle=workloads
pub async fn validate(
    template: &PodTemplateSpec,
    request: &Request<PodTemplateSpec>,
    _state: &State,
) -> Verdict {
    request.deny_new_violations(template, |template| {
        all_containers(template)
            .filter_map(|(path, container)| {
                let fault = fault(container.image.as_deref()?, request.settings())?;
                Some(FieldError::invalid(format!("{path}.image"), fault))
            })
            .collect()
    })
}

fn fault(text: &str, Settings { registries, .. }: &Settings) -> Option<String> {
    match text.parse::<Image>() {
        Err(error) => Some(format!("{text} is {error}")),
        Ok(image) if !registries.iter().any(|place| image.is_from(place)) => {
            Some(format!("{image} is not from an approved registry"))
        }
        Ok(image) if !image.is_pinned() => Some(format!("pin {image} to a version or a digest")),
        Ok(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    const STAGING: &str = include_str!("../../overlays/staging/policy.yaml");
    const POD: &str = "
apiVersion: v1
kind: Pod
spec: {containers: [{name: app, image: 'ghcr.io/acme/app:1'}]}
";

    #[tokio::test]
    async fn the_policy_says_which_registries_are_approved() {
        let outcome = webhook(validate).create(POD).await;
        outcome.assert_denied("is not from an approved registry");
        let staging = webhook(validate).with_policy(STAGING);
        staging.create(POD).await.assert_allowed();
    }
}
