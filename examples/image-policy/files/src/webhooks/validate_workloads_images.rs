use k8s_openapi::api::core::v1::PodTemplateSpec;
use kb_runtime::Image;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods;podtemplates;replicationcontrollers,verbs=create;update,versions=v1,name=validate-workloads-images.image-policy.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods/ephemeralcontainers,verbs=update,versions=v1,name=validate-workloads-images.image-policy.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=daemonsets;deployments;replicasets;statefulsets,verbs=create;update,versions=v1,name=validate-workloads-images.image-policy.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-images,mutating=false,failurePolicy=fail,sideEffects=None,groups=batch,resources=cronjobs;jobs,verbs=create;update,versions=v1,name=validate-workloads-images.image-policy.example.com,admissionReviewVersions=v1
// +kb-rs:workloads
pub async fn validate(
    template: &PodTemplateSpec,
    request: &Request<PodTemplateSpec>,
    _state: &State,
) -> Verdict {
    request.deny_new_violations(template, unpinned_images)
}

fn unpinned_images(template: &PodTemplateSpec) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (path, container) in all_containers(template) {
        let image = container.image.as_deref().unwrap_or_default();
        if !image.parse().is_ok_and(|image: Image| image.is_pinned()) {
            errors.push(FieldError::invalid(
                format!("{path}.image"),
                format!("pin {image} to a version or a digest"),
            ));
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    fn job(image: &str) -> serde_json::Value {
        let spec = serde_json::json!({"containers": [{"name": "app", "image": image}]});
        serde_json::json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": spec}}})
    }

    #[tokio::test]
    async fn admits_a_version_or_a_digest() {
        let digested = format!("localhost:5000/app@sha256:{}", "0".repeat(64));
        for image in ["app:1.2", &digested] {
            webhook(validate).create(job(image)).await.assert_allowed();
        }
    }

    #[tokio::test]
    async fn names_the_field_of_an_unpinned_image() {
        for image in ["app", "app:latest", "localhost:5000/app"] {
            let outcome = webhook(validate).create(job(image)).await;
            outcome.assert_denied("spec.template.spec.containers[0].image");
        }
    }
}
