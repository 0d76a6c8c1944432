//! Ordinary rules whose verdict rests on what a cluster fills in. The label `rule` chooses one.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::Ingress;
use kb_runtime::prelude::*;
use kube::Api;

use crate::state::State;

fn unless(is_broken: bool, reason: &str) -> Verdict {
    if is_broken {
        Err(deny(reason))
    } else {
        Ok(allow())
    }
}

// +kubebuilder:webhook:path=/replicas,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=deployments,verbs=create;update,versions=v1,name=replicas.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=rule
pub async fn replicas(deployment: &Deployment, _: &Request<Deployment>, _: &State) -> Verdict {
    let replicas = deployment.spec.as_ref().and_then(|spec| spec.replicas);
    unless(replicas.is_some_and(|count| count < 2), "too few replicas")
}

// +kubebuilder:webhook:path=/pod-rules,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=pod-rules.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=rule
pub async fn pod_rules(pod: &Pod, _: &Request<Pod>, _: &State) -> Verdict {
    let spec = pod.spec.clone().unwrap_or_default();
    match pod.labels()["rule"].as_str() {
        "requests" => unless(
            (spec.containers.into_iter())
                .any(|it| it.resources.and_then(|it| it.requests).is_none()),
            "no requests",
        ),
        "tolerations" => unless(
            (spec.tolerations.iter().flatten()).any(|it| it.key.as_deref() != Some("gpu")),
            "a toleration other than gpu",
        ),
        _ => unless(
            spec.volumes
                .iter()
                .flatten()
                .any(|it| it.config_map.is_none()),
            "a volume other than a ConfigMap",
        ),
    }
}

// +kubebuilder:webhook:path=/routes,mutating=false,failurePolicy=fail,sideEffects=None,groups=gateway.example.org,resources=httproutes,verbs=create,versions=v1,name=routes.test.example.com,admissionReviewVersions=v1
pub async fn routes(route: &DynamicObject, _: &Request<DynamicObject>, _: &State) -> Verdict {
    let kind = &route.data["spec"]["parentRefs"][0]["kind"];
    unless(kind != "Gateway", "its parent is no Gateway")
}

// +kubebuilder:webhook:path=/hosts,mutating=false,failurePolicy=fail,sideEffects=None,groups=networking.k8s.io,resources=ingresses,verbs=create,versions=v1,name=hosts.test.example.com,admissionReviewVersions=v1
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=list
pub async fn hosts(ingress: &Ingress, _: &Request<Ingress>, state: &State) -> Verdict {
    let host = |it: &Ingress| it.spec.clone()?.rules?.pop()?.host;
    let all = Api::<Ingress>::all(state.client.clone())
        .list(&Default::default())
        .await?;
    unless(
        all.iter().any(|it| host(it) == host(ingress)),
        "its host is taken",
    )
}
