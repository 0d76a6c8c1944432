//! Mistakes that stop the server at start-up.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::ConversionTest;
use serde_json::Value;

use super::assert_fails;
use crate::widgets::{V1, V2, count, string};

#[track_caller]
fn assert_refused(reason: &str, declare: fn(&mut Conversion<V1, V2>) -> &mut Conversion<V1, V2>) {
    assert_fails(reason, || {
        ConversionTest::new(|conversion| _ = declare(conversion))
    });
}

#[test]
fn a_misspelt_path_gets_the_nearest_match() {
    assert_refused(
        "widgets.shop.example.com between v1 and v2: v2 has no field spec.replica; the nearest is spec.replicas",
        |it| it.rename("spec.size", "spec.replica"),
    );
    assert_refused(
        "neither version has a field spec.colour; the nearest is spec.color",
        |it| it.keep("spec.colour"),
    );
    assert_refused("the nearest is spec.ports[].number", |it| {
        it.rename("spec.ports.number", "spec.replicas")
    });
}

#[test]
fn a_path_must_be_well_formed_and_outside_metadata() {
    assert_refused("is not a path", |it| it.keep("spec..color"));
    assert_refused("is not a path", |it| it.keep("spec.endpoints[.protocol"));
    assert_refused("no rule may name it", |it| {
        it.rename("metadata.name", "spec.color")
    });
}

#[test]
fn a_value_cannot_leave_its_list() {
    let reason = "not fields of the same list or map";
    assert_refused(reason, |it| {
        it.rename("spec.ports[].number", "spec.replicas")
    });
    assert_refused(reason, |it| {
        it.rename("spec.ports[].number", "spec.endpoints[].port")
    });
}

#[test]
fn rules_cannot_overlap() {
    assert_refused("two rules name spec.size of v1", |it| {
        it.rename("spec.size", "spec.replicas")
            .rename("spec.size", "spec.timeoutSeconds")
    });
    assert_refused("whose functions must convert all of it", |it| {
        it.convert::<Value, Value>("spec.ports", "spec.endpoints", Ok, Ok)
            .rename("spec.ports[].number", "spec.endpoints[].port")
    });
    assert_refused("the rules for spec.color and spec.color overlap", |it| {
        it.keep("spec.color").discard("spec.color")
    });
}

#[test]
fn only_a_field_of_one_version_can_be_kept() {
    assert_refused("both versions have spec.image", |it| it.keep("spec.image"));
    assert_refused("only one version has the items", |it| {
        it.keep("spec.endpoints[].protocol")
    });
}

#[test]
fn items_need_something_to_be_told_apart_by() {
    assert_refused("have no port in both versions", |it| {
        it.rename("spec.ports", "spec.endpoints")
            .keep("spec.endpoints[port].protocol")
    });
}

#[test]
fn status_is_not_kept_unawares() {
    assert_refused("would let anyone who can edit the object set it", |it| {
        it.keep("status.phase")
    });
}

#[test]
fn a_change_of_type_needs_functions() {
    widget_version!(Old, "v1", {"timeout": string()});
    widget_version!(New, "v2", {"timeout": count()});
    assert_fails(
        "spec.timeout is a string in v1 and an integer in v2",
        || ConversionTest::new(|_: &mut Conversion<Old, New>| {}),
    );
    assert_refused(
        "spec.timeout is a string in v1 and an integer in v2",
        |it| it.rename("spec.timeout", "spec.timeoutSeconds"),
    );
}

#[test]
fn the_hub_is_not_a_spoke() {
    assert_fails("cannot be its own spoke", || {
        ConversionTest::new(|_: &mut Conversion<V2, V2>| {})
    });
}
