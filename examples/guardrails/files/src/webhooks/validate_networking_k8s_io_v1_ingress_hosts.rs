use k8s_openapi::api::networking::v1::Ingress;
use kb_runtime::prelude::*;

use crate::state::State;

// +kubebuilder:webhook:path=/validate-networking-k8s-io-v1-ingress-hosts,mutating=false,failurePolicy=fail,sideEffects=None,groups=networking.k8s.io,resources=ingresses,verbs=create;update,versions=v1,name=validate-networking-k8s-io-v1-ingress-hosts.guardrails.example.com,admissionReviewVersions=v1
pub async fn validate(ingress: &Ingress, request: &Request<Ingress>, state: &State) -> Verdict {
    let all = state.ingresses.snapshot()?;
    let this = (request.namespace(), Some(request.name()));
    request.deny_new_violations(ingress, |ingress| {
        let clash = |host| {
            let mut others = all.iter().filter(|it| place(it) != this);
            let (namespace, name) = place(others.find(|it| hosts(it).any(|it| it == host))?);
            let message = format!("{host} belongs to the Ingress {}/{}", namespace?, name?);
            Some(FieldError::invalid("spec.rules", message))
        };
        hosts(ingress).filter_map(clash).collect()
    })
}

fn place(ingress: &Ingress) -> (Option<&str>, Option<&str>) {
    let metadata = &ingress.metadata;
    (metadata.namespace.as_deref(), metadata.name.as_deref())
}

fn hosts(ingress: &Ingress) -> impl Iterator<Item = &str> {
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    rules.filter_map(|rule| rule.host.as_deref())
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    const FIRST: &str = "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: first, namespace: shop}
spec: {rules: [{host: shop.example.com}]}
";

    #[tokio::test]
    async fn a_host_has_one_ingress() {
        let hook = webhook(validate).with_objects(FIRST);
        hook.update(FIRST, FIRST).await.assert_allowed();
        let outcome = hook.create(FIRST.replace("first", "second").as_str()).await;
        outcome.assert_denied("belongs to the Ingress shop/first");
    }
}
