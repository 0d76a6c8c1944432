use k8s_openapi::api::core::v1::Namespace;
use kb_runtime::prelude::*;

use crate::state::State;

const LABEL: &str = "example.com/protected";
const KEEPERS: &str = "example.com:keepers";

// Labels can also be changed through `status` and `finalize`, so those are guarded too. The
// selector sees the old object as well as the new, and keeps every other Namespace out of it.
//
// +kubebuilder:webhook:path=/validate--v1-namespace,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=namespaces,verbs=delete,versions=v1,name=validate--v1-namespace.deletion-guard.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate--v1-namespace,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=namespaces;namespaces/status;namespaces/finalize,verbs=update,versions=v1,name=validate--v1-namespace.deletion-guard.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=example.com/protected
// +kb-rs:exempt=none
pub async fn validate(
    namespace: &Namespace,
    request: &Request<Namespace>,
    _state: &State,
) -> Verdict {
    let is_protected = |namespace: &Namespace| namespace.labels().contains_key(LABEL);
    if !request.old_object()?.is_some_and(is_protected) {
        return Ok(allow());
    }
    if request.operation() == Operation::Delete {
        return Err(deny(format!("this namespace is protected by {LABEL}")));
    }
    if !is_protected(namespace) && !request.user_in_group(KEEPERS) {
        return Err(deny(format!("only {KEEPERS} may remove {LABEL}")));
    }
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::{KEEPERS, validate};
    use crate::webhooks::webhook;

    const PLAIN: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    const PROTECTED: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {example.com/protected: ''}}
";

    #[tokio::test]
    async fn refuses_deletion() {
        let outcome = webhook(validate).delete(PROTECTED).await;
        outcome.assert_denied("is protected");
    }

    #[tokio::test]
    async fn only_a_keeper_lifts_the_protection() {
        let outcome = webhook(validate).update(PROTECTED, PLAIN).await;
        outcome.assert_denied("may remove");
        let keeper = webhook(validate).as_user("keeper", [KEEPERS]);
        keeper.update(PROTECTED, PLAIN).await.assert_allowed();
    }
}
