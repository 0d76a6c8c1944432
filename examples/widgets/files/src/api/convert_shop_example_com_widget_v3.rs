use kb_runtime::conversion::Conversion;

type Spoke = crate::api::shop_example_com_v3_widget::Widget;
type Hub = crate::api::shop_example_com_v2_widget::Widget;

// +kb-rs:conversion:group=shop.example.com,resource=widgets,hub=v2,spoke=v3
pub fn convert(conversion: &mut Conversion<Spoke, Hub>) {
    conversion.keep("spec.enabled");
}

#[test]
fn round_trips_lose_nothing() {
    kb_runtime::testing::assert_round_trips(convert);
}
