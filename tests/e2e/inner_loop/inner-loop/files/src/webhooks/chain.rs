//! Webhooks that depend on each other's edits. Each leaves a warning, so that calls can be compared.

use kb_runtime::prelude::*;

use crate::state::State;

type Call = Request<DynamicObject>;

fn answer(name: &str, object: &DynamicObject, request: &Call) -> Verdict {
    let asks = |key| object.labels().get(key).is_some_and(|value| value == name);
    if asks("fail") {
        return Err(anyhow::anyhow!("{name} was asked to fail").into());
    }
    let labels: Vec<_> = object.labels().keys().map(String::as_str).collect();
    let namespace = request.namespace().unwrap_or("-");
    let trace = format!("{name} saw {} in {namespace}", labels.join("+"));
    if asks("deny") {
        return Err(deny(format!("{name} was asked to deny")).warn(trace));
    }
    Ok(allow().warn(trace))
}

/// Adds the label `name` once the label `after` is there.
fn follow(name: &str, after: &str, object: &mut DynamicObject, request: &Call) -> Verdict {
    let verdict = answer(name, object, request);
    if object.labels().contains_key(after) {
        object.labels_mut().insert(name.into(), "yes".into());
    }
    verdict
}

// +kubebuilder:webhook:path=/m1,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=configmaps;namespaces,verbs=create;update,versions=v1,name=m1.test.example.com,admissionReviewVersions=v1,reinvocationPolicy=IfNeeded
pub async fn m1(object: &mut DynamicObject, request: &Call, _: &State) -> Verdict {
    follow("m1", "m2", object, request)
}

// +kubebuilder:webhook:path=/m2,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=configmaps;namespaces,verbs=create;update,versions=v1,name=m2.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=`mode in (on, skip)`
pub async fn m2(object: &mut DynamicObject, request: &Call, _: &State) -> Verdict {
    follow("m2", "mode", object, request)
}

// +kubebuilder:webhook:path=/m3,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=configmaps,verbs=create;update,versions=v1,name=m3.test.example.com,admissionReviewVersions=v1,reinvocationPolicy=IfNeeded
// +kb-rs:namespaceSelector=tier=prod
pub async fn m3(object: &mut DynamicObject, request: &Call, _: &State) -> Verdict {
    follow("m3", "m1", object, request)
}

// +kubebuilder:webhook:path=/m4,mutating=true,failurePolicy=ignore,sideEffects=None,groups="",resources=configmaps,verbs=create;update;delete,versions=v1,name=m4.test.example.com,admissionReviewVersions=v1,reinvocationPolicy=IfNeeded
// +kb-rs:matchCondition:name=mode,expression=`object.metadata.labels['mode'] != 'skip'`
pub async fn m4(object: &mut DynamicObject, request: &Call, _: &State) -> Verdict {
    follow("m4", "m3", object, request)
}

// +kubebuilder:webhook:path=/v1,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=configmaps;namespaces,verbs=create;update;delete,versions=v1,name=v1.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=m2
// +kb-rs:matchCondition:name=tier,expression=`!has(oldObject.metadata) || object.?metadata.?labels.?tier.orValue('') != 'dev'`
pub async fn v1(object: &DynamicObject, request: &Call, _: &State) -> Verdict {
    answer("v1", object, request)
}

// +kubebuilder:webhook:path=/v2,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=configmaps,verbs=create;update,versions=v1,name=v2.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=strict
// +kb-rs:matchCondition:name=mode,expression=`object.metadata.labels.mode.size() + 1 == 3`
pub async fn v2(object: &DynamicObject, request: &Call, _: &State) -> Verdict {
    answer("v2", object, request)
}

// +kubebuilder:webhook:path=/v3,mutating=false,failurePolicy=ignore,sideEffects=None,groups="",resources=configmaps;namespaces,verbs=update;delete,versions=v1,name=v3.test.example.com,admissionReviewVersions=v1
// +kb-rs:namespaceSelector=`tier notin (dev)`
// +kb-rs:exempt=none
pub async fn v3(object: &DynamicObject, request: &Call, _: &State) -> Verdict {
    answer("v3", object, request)
}
