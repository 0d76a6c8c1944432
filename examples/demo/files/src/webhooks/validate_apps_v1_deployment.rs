use k8s_openapi::api::apps::v1::Deployment;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/validate-apps-v1-deployment,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=deployments,verbs=create;update,versions=v1,name=validate-apps-v1-deployment.demo.example.com,admissionReviewVersions=v1
pub async fn validate(
    deployment: &Deployment,
    request: &Request<Deployment>,
    _state: &State,
) -> Verdict {
    request.deny_new_violations(deployment, unpinned_images)
}

fn unpinned_images(deployment: &Deployment) -> Vec<FieldError> {
    let templates = deployment.spec.iter().map(|spec| &spec.template);
    let mut errors = Vec::new();
    for (path, container) in templates.flat_map(all_containers) {
        let image = container.image.as_deref().unwrap_or_default();
        let parsed = image.parse::<kb_runtime::Image>();
        if !parsed.is_ok_and(|image| image.is_pinned()) {
            errors.push(FieldError::invalid(
                format!("spec.template.{path}.image"),
                format!("pin {image} to a version"),
            ));
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    const WEB: &str = include_str!("../../manifests/web.yaml");

    #[tokio::test]
    async fn denies_an_unpinned_image() {
        webhook(validate).create(WEB).await.assert_allowed();
        let unpinned = WEB.replace("nginx:1.29", "nginx");
        let outcome = webhook(validate).create(unpinned.as_str()).await;
        outcome.assert_denied("pin nginx to a version");
    }
}
