use anyhow::Context;
use kb_runtime::conversion::Conversion;

type Spoke = crate::api::shop_example_com_v1_widget::Widget;
type Hub = crate::api::shop_example_com_v2_widget::Widget;

// +kb-rs:conversion:group=shop.example.com,resource=widgets,hub=v2,spoke=v1
pub fn convert(conversion: &mut Conversion<Spoke, Hub>) {
    conversion.rename("spec.size", "spec.replicas");
    conversion.convert(
        "spec.timeout",
        "spec.timeoutSeconds",
        |text: String| text.trim_end_matches('s').parse().context("not seconds"),
        |seconds: u16| Ok(format!("{seconds}s")),
    );
}

#[test]
fn round_trips_lose_nothing() {
    kb_runtime::testing::assert_round_trips(convert);
}
