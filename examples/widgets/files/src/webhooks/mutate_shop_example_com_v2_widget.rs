use kb_runtime::prelude::*;

use crate::api::shop_example_com_v2_widget::Widget;
use crate::state::State;

// Objects of the other versions are converted to v2 before they come here.
// +kubebuilder:webhook:path=/mutate-shop-example-com-v2-widget,mutating=true,failurePolicy=fail,sideEffects=None,groups=shop.example.com,resources=widgets,verbs=create;update,versions=v2,name=mutate-shop-example-com-v2-widget.widgets.example.com,admissionReviewVersions=v1
pub async fn mutate(widget: &mut Widget, _request: &Request<Widget>, _state: &State) -> Verdict {
    widget.spec.timeout_seconds.get_or_insert(30);
    Ok(allow())
}

#[cfg(test)]
mod tests {
    use super::mutate;
    use crate::webhooks::webhook;

    const SAMPLE: &str = include_str!("../../config/samples/shop_example_com_v2_widget.yaml");

    #[tokio::test]
    async fn sets_a_timeout() {
        let outcome = webhook(mutate).create(SAMPLE).await;
        assert_eq!(outcome.json()["spec"]["timeoutSeconds"], 30);
    }
}
