use kb_runtime::prelude::*;

use crate::api::shop_example_com_v2_widget::Widget;
use crate::state::State;

// Objects of the other versions are converted to v2 before they come here.
// +kubebuilder:webhook:path=/validate-shop-example-com-v2-widget,mutating=false,failurePolicy=fail,sideEffects=None,groups=shop.example.com,resources=widgets,verbs=create;update,versions=v2,name=validate-shop-example-com-v2-widget.widgets.example.com,admissionReviewVersions=v1
pub async fn validate(widget: &Widget, request: &Request<Widget>, _state: &State) -> Verdict {
    if widget.spec.replicas > Some(10) && !request.only_removes_finalizers() {
        return Err(deny("a Widget may have at most 10 replicas"));
    }
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::webhooks::webhook;

    const SAMPLE: &str = include_str!("../../config/samples/shop_example_com_v2_widget.yaml");

    #[tokio::test]
    async fn limits_replicas() {
        webhook(validate).create(SAMPLE).await.assert_allowed();
        let large = SAMPLE.replace("replicas: 2", "replicas: 11");
        let outcome = webhook(validate).create(large.as_str()).await;
        outcome.assert_denied("at most 10");
    }
}
