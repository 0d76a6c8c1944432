//! What the scaffolded test passes, and what it catches.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::{ConversionTest, assert_round_trips};
use serde_json::{Value, json};

use super::assert_fails;
use crate::widgets::{V1, V2, convert_v1, convert_v3, count, object, string};

widget_version!(Text, "v1", {"timeout": string()});
widget_version!(Seconds, "v2", {"timeout": count()});
widget_version!(SameText, "v2", {"timeout": string()});

#[test]
fn complete_conversions_pass() {
    assert_round_trips(convert_v1);
    assert_round_trips(convert_v3);
    assert_round_trips(|_: &mut Conversion<Text, SameText>| {});
}

#[test]
fn every_field_that_no_rule_mentions_is_named() {
    for reason in ["only v1 has spec.size;", "only v2 has spec.color;"] {
        assert_fails(reason, || {
            assert_round_trips(|it: &mut Conversion<V1, V2>| _ = it.discard("status.phase"))
        });
    }
}

#[test]
fn a_changed_value_is_named() {
    assert_fails("spec.timeout changes from", || {
        assert_round_trips(|it: &mut Conversion<Text, SameText>| {
            it.convert(
                "spec.timeout",
                "spec.timeout",
                |text: String| Ok(text.to_uppercase()),
                Ok,
            );
        });
    });
}

fn with_edit(edit: fn(&mut Value)) {
    assert_round_trips(|it: &mut Conversion<Text, SameText>| {
        let edit = move |object: &mut Value| {
            edit(object);
            Ok(())
        };
        it.edit(edit, |_| Ok(()));
    });
}

#[test]
fn what_an_edit_loses_invents_or_mistypes_is_named() {
    assert_fails("spec.timeout is lost", || {
        with_edit(|object| object["spec"] = json!({}))
    });
    assert_fails("metadata.annotations.note is lost", || {
        with_edit(|object| object["metadata"]["annotations"] = json!({}))
    });
    assert_fails("spec.timeout gets a value that v2 does not allow", || {
        with_edit(|object| object["spec"]["timeout"] = json!(1));
    });
    assert_fails("spec.timeout is invented", || {
        with_edit(|object| {
            if !object["spec"]["timeout"].is_string() {
                object["spec"]["timeout"] = json!("1s");
            }
        });
    });
}

#[test]
fn code_that_cannot_take_a_partial_object_is_caught() {
    assert_fails("the conversion function panicked", || {
        with_edit(|object| assert!(object.get("metadata").is_some()));
    });
}

#[test]
fn a_loose_schema_needs_examples() {
    fn convert(conversion: &mut Conversion<Text, Seconds>) {
        conversion.convert(
            "spec.timeout",
            "spec.timeout",
            |text: String| Ok(text.trim_end_matches('s').parse()?),
            |seconds: u32| Ok(format!("{seconds}s")),
        );
    }
    assert_fails("`spoke_values`", || assert_round_trips(convert));
    let with =
        |values: [&str; 2]| ConversionTest::new(convert).spoke_values("spec.timeout", values);
    with(["0s", "90s"]).assert_round_trips();
    assert_fails(r#"changes from "90" to "90s""#, || {
        with(["0s", "90"]).assert_round_trips()
    });
}

#[test]
fn unknown_fields_that_only_one_version_preserves_are_named() {
    widget_version!(Open, "v1", {"extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    widget_version!(Closed, "v2", {"extra": object(json!({}))});
    assert_fails("spec.extra.key0 is lost", || {
        assert_round_trips(|_: &mut Conversion<Open, Closed>| {})
    });
}

#[test]
fn an_enum_value_that_only_one_version_has_is_named() {
    widget_version!(Few, "v1", {"mode": {"type": "string", "enum": ["a"]}});
    widget_version!(More, "v2", {"mode": {"type": "string", "enum": ["a", "b"]}});
    assert_fails("spec.mode gets a value that v1 does not allow", || {
        assert_round_trips(|_: &mut Conversion<Few, More>| {});
    });
}

#[test]
fn an_untyped_field_carries_any_json() {
    // What schemars writes for `Value`, `Vec<Value>` and `BTreeMap<String, Value>`.
    widget_version!(Old, "v1", {"any": {}, "list": {"type": "array", "items": {}}});
    widget_version!(New, "v2", {
        "renamed": {"description": "Anything."},
        "list": {"type": "array", "items": {}},
        "map": {"type": "object", "additionalProperties": true},
    });
    let test = ConversionTest::new(|it: &mut Conversion<Old, New>| {
        it.rename("spec.any", "spec.renamed");
        it.keep("spec.map");
    });
    test.assert_round_trips();
    let any = json!({"deep": {"er": [1, "two", null]}});
    let spec = json!({"renamed": any, "list": [any, 3], "map": {"key": any}});
    let old = test.to_spoke(json!({"spec": spec}));
    assert_eq!(old["spec"], json!({"any": any, "list": [any, 3]}));
    assert_eq!(test.to_hub(old)["spec"], spec);
}
