//! The Pod Security Standards of Kubernetes 1.34:
//! <https://kubernetes.io/docs/concepts/security/pod-security-standards/>

use k8s_openapi::api::core::v1::PodTemplateSpec;
use kb_runtime::prelude::*;

use super::settings::{Level, Settings};
use super::{baseline, restricted};
use crate::state::State;

// +kubebuilder:webhook:path=/validate-workloads-security,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods;podtemplates;replicationcontrollers,verbs=create;update,versions=v1,name=validate-workloads-security.pod-security.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-security,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods/ephemeralcontainers,verbs=update,versions=v1,name=validate-workloads-security.pod-security.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-security,mutating=false,failurePolicy=fail,sideEffects=None,groups=apps,resources=daemonsets;deployments;replicasets;statefulsets,verbs=create;update,versions=v1,name=validate-workloads-security.pod-security.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-workloads-security,mutating=false,failurePolicy=fail,sideEffects=None,groups=batch,resources=cronjobs;jobs,verbs=create;update,versions=v1,name=validate-workloads-security.pod-security.example.com,admissionReviewVersions=v1
// +kb-rs:workloads
pub async fn validate(
    template: &PodTemplateSpec,
    request: &Request<PodTemplateSpec>,
    _state: &State,
) -> Verdict {
    let settings: &Settings = request.settings();
    request.deny_new_violations(template, |template| {
        let mut errors = baseline::violations(template);
        if settings.level == Level::Restricted {
            errors.extend(restricted::violations(template));
        }
        errors
    })
}
