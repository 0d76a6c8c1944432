//! Webhooks that append what they receive to the file that `RECORD` names.
//!
//! The annotation `case` steers them: with `inject` in it the mutator adds a container, and the
//! validator lets an object be stored only with `keep` in it.

use std::fs::File;
use std::io::Write;

use kb_runtime::prelude::*;
use serde_json::{Value, json};

use crate::state::State;

fn case(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"]["case"].as_str()
}

fn record(phase: &str, object: &Value, request: &Request<Value>) -> anyhow::Result<()> {
    let call = json!({
        "phase": phase,
        "operation": request.operation().as_str(),
        "resource": request.resource().resource,
        "name": request.name(),
        "namespace": request.namespace(),
        "user": request.username(),
        "object": object,
        "oldObject": request.old_object()?,
    });
    let mut file = File::options().append(true).open(std::env::var("RECORD")?)?;
    Ok(file.write_all(format!("{call}\n").as_bytes())?)
}

// +kubebuilder:webhook:path=/mutate,mutating=true,failurePolicy=fail,sideEffects=None,groups=*,resources=*,verbs=create;update,versions=*,name=mutate.test.example.com,admissionReviewVersions=v1,reinvocationPolicy=IfNeeded
pub async fn mutate(object: &mut Value, request: &Request<Value>, _: &State) -> Verdict {
    record("mutator", object, request)?;
    if !case(object).is_some_and(|case| case.contains("inject")) {
        return Ok(allow());
    }
    for spec in ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
        if let Some(Value::Array(containers)) = object.pointer_mut(&format!("{spec}/containers"))
            && containers.iter().all(|it| it["name"] != "injected")
        {
            containers.push(json!({
                "name": "injected",
                "image": "proxy",
                "tty": false,
                "unknown": true,
                "ports": [{"containerPort": 15001}],
                "resources": {"limits": {"cpu": "0.5"}},
            }));
        }
    }
    Ok(allow())
}

// +kubebuilder:webhook:path=/validate,mutating=false,failurePolicy=fail,sideEffects=None,groups=*,resources=*,verbs=create;update,versions=*,name=validate.test.example.com,admissionReviewVersions=v1
pub async fn validate(object: &Value, request: &Request<Value>, _: &State) -> Verdict {
    record("validator", object, request)?;
    if case(object).is_some_and(|case| !case.contains("keep")) {
        return Err(deny("recorded"));
    }
    Ok(allow())
}
