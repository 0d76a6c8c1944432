use k8s_openapi::api::core::v1::{Container, Pod};
use kb_runtime::prelude::*;

use crate::state::State;

const SIDECAR: &str = "log-shipper";

// +kubebuilder:webhook:path=/mutate--v1-pod,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=mutate--v1-pod.sidecar-injector.example.com,admissionReviewVersions=v1,reinvocationPolicy=IfNeeded
// +kb-rs:objectSelector=`example.com/inject in (on, true)`
pub async fn mutate(pod: &mut Pod, _request: &Request<Pod>, _state: &State) -> Verdict {
    let spec = pod.spec.get_or_insert_default();
    let init_containers = spec.init_containers.get_or_insert_default();
    if init_containers
        .iter()
        .all(|container| container.name != SIDECAR)
    {
        // First and restartable, so that it runs for as long as any other container does.
        let sidecar = Container {
            name: SIDECAR.into(),
            image: Some("registry.example.com/log-shipper:2.4".into()),
            restart_policy: Some("Always".into()),
            ..Container::default()
        };
        init_containers.insert(0, sidecar);
    }
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::mutate;
    use crate::webhooks::webhook;

    const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  initContainers: [{name: migrate, image: 'migrate:1', futureField: 1}]
  containers: [{name: app, image: 'app:1'}]
";

    #[tokio::test]
    async fn puts_the_sidecar_first_and_leaves_the_rest_alone() {
        let outcome = webhook(mutate).create(POD).await;
        let init_containers = &outcome.json()["spec"]["initContainers"];
        assert_eq!(init_containers[0]["name"], "log-shipper");
        assert_eq!(init_containers[1]["futureField"], 1);
    }

    #[tokio::test]
    async fn injects_once() {
        webhook(mutate).assert_idempotent(POD).await;
    }
}
