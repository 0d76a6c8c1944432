use k8s_openapi::api::core::v1::Pod;
use kb_runtime::prelude::*;
use serde_json::{from_value, json};

use super::settings::Settings;
use crate::state::State;

const SIDECAR: &str = "log-shipper";

// +kubebuilder:webhook:path=/mutate--v1-pod-sidecar,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=mutate--v1-pod-sidecar.guardrails.example.com,admissionReviewVersions=v1
// +kb-rs:namespaceSelector=example.com/log-shipper=on
pub async fn mutate(pod: &mut Pod, request: &Request<Pod>, _state: &State) -> Verdict {
    let settings: &Settings = request.settings();
    let spec = pod.spec.get_or_insert_default();
    let init_containers = spec.init_containers.get_or_insert_default();
    if init_containers.iter().all(|it| it.name != SIDECAR) {
        let sidecar = json!({
            "name": SIDECAR,
            "image": settings.sidecar_image,
            "restartPolicy": "Always",
            "resources": {"limits": {"memory": "32Mi"}},
        });
        init_containers.insert(0, from_value(sidecar)?);
    }
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::mutate;
    use crate::webhooks::webhook;

    #[tokio::test]
    async fn injects_once() {
        let pod = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: app}]}}";
        webhook(mutate).assert_idempotent(pod).await;
    }
}
