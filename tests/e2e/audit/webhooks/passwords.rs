use k8s_openapi::api::core::v1::Secret;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/passwords,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=secrets,verbs=create;update,versions=v1,name=passwords.example.com,admissionReviewVersions=v1
// +kb-rs:enforcement=warn
/// Careless with what it is shown.
pub async fn validate(secret: &Secret, _request: &Request<Secret>, _state: &State) -> Verdict {
    let Some(password) = secret.data.as_ref().and_then(|data| data.get("password")) else {
        return Ok(allow());
    };
    let password = String::from_utf8_lossy(&password.0);
    println!("checking {password}");
    eprintln!("checking {password}");
    Err(deny(format!("{password} is too short")))
}
