use k8s_openapi::api::networking::v1::Ingress;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/hosts,mutating=false,failurePolicy=fail,sideEffects=None,groups=networking.k8s.io,resources=ingresses,verbs=create,versions=v1,name=hosts.example.com,admissionReviewVersions=v1
/// It does not leave out the Ingress itself, which a creation must not find anyway.
pub async fn hosts(ingress: &Ingress, _: &Request<Ingress>, state: &State) -> Verdict {
    let host = |it: &Ingress| it.spec.clone()?.rules?.pop()?.host;
    match state.ingresses.snapshot()?.iter().find(|it| host(it) == host(ingress)) {
        Some(other) => Err(deny(format!("{} has its host", other.name_any()))),
        None => Ok(allow()),
    }
}

// +kubebuilder:webhook:path=/mice,mutating=false,failurePolicy=fail,sideEffects=None,groups=zoo.example.org,resources=mice,verbs=create;update,versions=v1,name=mice.example.com,admissionReviewVersions=v1
pub async fn mice(mouse: &DynamicObject, _: &Request<DynamicObject>, _: &State) -> Verdict {
    match mouse.data["spec"]["tails"].as_u64() {
        Some(1) => Ok(allow()),
        _ => Err(deny("a mouse has one tail")),
    }
}
