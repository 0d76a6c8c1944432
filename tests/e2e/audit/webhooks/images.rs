use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kb_runtime::prelude::*;
use kube::Api;

use crate::state::State;

// +kubebuilder:webhook:path=/images,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create;update,versions=v1,name=images.example.com,admissionReviewVersions=v1
// +kb-rs:namespaceSelector=tier=gold
/// Spares nothing that is older than the rule.
pub async fn validate(pod: &Pod, request: &Request<Pod>, state: &State) -> Verdict {
    let namespace = request.namespace().context("a Pod has a namespace")?;
    let pods = Api::<Pod>::namespaced(state.client.clone(), namespace);
    if request.operation() == Operation::Create && pods.get_opt(&pod.name_any()).await?.is_some() {
        return Err(deny("a new Pod found itself"));
    }
    let banned = Api::<ConfigMap>::namespaced(state.client.clone(), namespace).get("banned").await?;
    let image = &pod.spec.as_ref().context("a Pod has a spec")?.containers[0].image;
    if image.as_ref() == banned.data.unwrap_or_default().get("image") {
        return Err(deny("the image is banned"));
    }
    Ok(allow())
}
