use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kb_runtime::Image;
use kb_runtime::prelude::*;
use kube::Api;

use crate::state::State;

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=registry-mirrors,verbs=get
// +kubebuilder:webhook:path=/mutate--v1-pod,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=mutate--v1-pod.registry-rewriter.example.com,admissionReviewVersions=v1
// +kb-rs:imageUpdates
/// Pulls from the mirrors that the namespace's `registry-mirrors` ConfigMap lists by registry.
pub async fn mutate(pod: &mut Pod, request: &Request<Pod>, state: &State) -> Verdict {
    let namespace = request.namespace().context("a Pod has a namespace")?;
    let config_maps = Api::<ConfigMap>::namespaced(state.client.clone(), namespace);
    let config = config_maps.get_opt("registry-mirrors").await?;
    let mirrors = config.and_then(|config| config.data).unwrap_or_default();

    let spec = pod.spec.get_or_insert_default();
    let containers = spec
        .init_containers
        .iter_mut()
        .flatten()
        .chain(&mut spec.containers);
    for image in containers.filter_map(|container| container.image.as_mut()) {
        if let Ok(parsed) = image.parse::<Image>()
            && let Some(mirror) = mirrors.get(parsed.registry())
        {
            *image = parsed.moved_to(mirror)?.to_string();
        }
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
metadata: {name: web, namespace: shop}
spec: {containers: [{name: app, image: 'quay.io/acme/app:1'}]}
";

    const MIRRORS: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: registry-mirrors, namespace: shop}
data: {quay.io: mirror.example.com/quay, docker.io: mirror.example.com/hub}
";

    #[tokio::test]
    async fn uses_the_namespaces_mirror() {
        let outcome = webhook(mutate).with_objects(MIRRORS).create(POD).await;
        let image = &outcome.json()["spec"]["containers"][0]["image"];
        assert_eq!(image, "mirror.example.com/quay/acme/app:1");
    }

    #[tokio::test]
    async fn knows_each_name_of_a_docker_hub_image() {
        for prefix in ["", "library/", "docker.io/", "docker.io/library/"] {
            let pod = POD.replace("quay.io/acme/app", &format!("{prefix}nginx"));
            let hook = webhook(mutate).with_objects(MIRRORS);
            let outcome = hook.create(pod.as_str()).await;
            let image = &outcome.json()["spec"]["containers"][0]["image"];
            assert_eq!(image, "mirror.example.com/hub/library/nginx:1");
        }
    }

    #[tokio::test]
    async fn changes_nothing_without_one() {
        webhook(mutate).create(POD).await.assert_unchanged();
    }
}
