use k8s_openapi::api::apps::v1::Deployment;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/mutate-apps-v1-deployment,mutating=true,failurePolicy=fail,sideEffects=None,groups=apps,resources=deployments,verbs=create;update,versions=v1,name=mutate-apps-v1-deployment.demo.example.com,admissionReviewVersions=v1
pub async fn mutate(
    deployment: &mut Deployment,
    _request: &Request<Deployment>,
    _state: &State,
) -> Verdict {
    let team = deployment.labels_mut().entry("team".into());
    team.or_insert("unowned".into());
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::mutate;
    use crate::webhooks::webhook;

    const WEB: &str = include_str!("../../manifests/web.yaml");

    #[tokio::test]
    async fn adds_the_label_once() {
        let outcome = webhook(mutate).create(WEB).await;
        assert_eq!(outcome.json()["metadata"]["labels"]["team"], "unowned");
        webhook(mutate).assert_idempotent(WEB).await;
    }
}
