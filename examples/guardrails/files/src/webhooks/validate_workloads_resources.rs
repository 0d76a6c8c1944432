use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use kb_runtime::prelude::*;
use kb_runtime::{Quantity, pod_limits, pod_requests};

use super::settings::Settings;
use crate::state::State;

// +kubebuilder:webhook:path=/validate-workloads-resources,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods;podtemplates;replicationcontrollers,verbs=create;update,versions=v1,name=validate-workloads-resources.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-resources,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods/ephemeralcontainers,verbs=update,versions=v1,name=validate-workloads-resources.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-resources,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=daemonsets;deployments;replicasets;statefulsets,verbs=create;update,versions=v1,name=validate-workloads-resources.guardrails.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-resources,mutating=false,failurePolicy=fail,sideEffects=None,groups=batch,resources=cronjobs;jobs,verbs=create;update,versions=v1,name=validate-workloads-resources.guardrails.example.com,admissionReviewVersions=v1
// +kb-rs:workloads
// +kb-rs:bundle=workloads
pub async fn validate(
    template: &PodTemplateSpec,
    request: &Request<PodTemplateSpec>,
    _state: &State,
) -> Verdict {
    // An ephemeral container can have no resources.
    if request.subresource() == Some("ephemeralcontainers") {
        return Ok(allow());
    }
    request.deny_new_violations(template, |template| {
        (template.spec.iter())
            .flat_map(|spec| faults(spec, request.settings()))
            .map(|fault| FieldError::invalid("spec", fault))
            .collect()
    })
}

fn faults(spec: &PodSpec, Settings { max_memory, .. }: &Settings) -> Vec<String> {
    let (Ok(requests), Ok(limits)) = (pod_requests(spec), pod_limits(spec)) else {
        return vec!["a request or limit has too many digits".into()];
    };
    let mut faults = Vec::new();
    for name in ["cpu", "memory"] {
        if requests.get(name) <= Some(&Quantity::default()) {
            faults.push(format!("request some {name}"));
        }
    }
    let Some(limit) = limits.get("memory") else {
        faults.push("limit the memory of the Pod, or of each container".into());
        return faults;
    };
    if limit > max_memory {
        faults.push(format!(
            "the memory limit of {limit} is more than {max_memory}"
        ));
    }
    if let Some(request) = requests.get("memory")
        && *limit > request.clone() * 4
    {
        faults.push(format!(
            "the memory limit of {limit} is more than four times the request of {request}"
        ));
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    const POD: &str = "
apiVersion: v1
kind: Pod
spec:
  containers:
  - name: app
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
";

    #[tokio::test]
    async fn the_limit_is_at_most_four_times_the_request() {
        webhook(validate).create(POD).await.assert_allowed();
        let greedy = POD.replace("256Mi", "255Mi");
        let outcome = webhook(validate).create(greedy.as_str()).await;
        outcome.assert_denied("four times the request of 255Mi");
    }
}
