//! Fields that travel in the annotation.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::ConversionTest;
use serde_json::{Value, json};

use super::{ANNOTATION, widgets};
use crate::widgets::{V1, V2, count, list, object, string};

fn annotated(annotation: impl ToString, spec: Value) -> Value {
    let annotations = json!({ANNOTATION: annotation.to_string()});
    json!({"metadata": {"uid": "1", "annotations": annotations}, "spec": spec, "status": {}})
}

#[test]
fn the_stored_format_does_not_change() {
    let spec = json!({"color": "red", "enabled": false, "endpoints": [
        {"name": "web", "protocol": "TCP"}, {"name": "web", "protocol": "UDP"}]});
    let stored = r#"{"spec.color":"red","spec.enabled":false,"spec.endpoints[].protocol":{"web":"TCP","web#2":"UDP"}}"#;
    let v1 = widgets().to_spoke(json!({"spec": spec}));
    assert_eq!(v1["metadata"]["annotations"], json!({ANNOTATION: stored}));
    assert_eq!(
        widgets().to_hub(annotated(stored, v1["spec"].clone()))["spec"],
        spec
    );
}

#[test]
fn kept_fields_and_an_edit_in_the_other_version_all_survive() {
    let mut v1 =
        widgets().to_spoke(json!({"spec": {"color": "red", "enabled": false, "replicas": 1}}));
    v1["spec"]["size"] = json!(2);
    let v2 = widgets().to_hub(v1);
    assert_eq!(
        v2["spec"],
        json!({"color": "red", "enabled": false, "replicas": 2})
    );
    assert_eq!(v2["metadata"], json!({}));
}

#[test]
fn a_value_follows_its_item() {
    let endpoints = json!([{"name": "web", "protocol": "TCP"}, {"name": "dns", "protocol": "UDP"}]);
    let mut v1 = widgets().to_spoke(json!({"spec": {"endpoints": endpoints}}));
    v1["spec"]["ports"] = json!([{"name": "dns", "number": 53}, {"name": "new"}]);
    assert_eq!(
        widgets().to_hub(v1)["spec"]["endpoints"],
        json!([{"name": "dns", "port": 53, "protocol": "UDP"}, {"name": "new"}])
    );
}

#[test]
fn items_are_told_apart_by_chosen_fields_or_by_position() {
    widget_version!(Old, "v1", {"rules": list(json!({"port": count()}))});
    widget_version!(New, "v2", {"rules": list(json!({"port": count(), "note": string()}))});
    for (path, noted) in [("spec.rules[port].note", 1), ("spec.rules[#].note", 0)] {
        let test = ConversionTest::new(|it: &mut Conversion<Old, New>| _ = it.keep(path));
        let mut old =
            test.to_spoke(json!({"spec": {"rules": [{"port": 1, "note": "x"}, {"port": 2}]}}));
        old["spec"]["rules"].as_array_mut().unwrap().reverse();
        let rules = &test.to_hub(old)["spec"]["rules"];
        assert_eq!(
            [&rules[noted]["note"], &rules[1 - noted]["note"]],
            [&json!("x"), &Value::Null]
        );
    }
}

#[test]
fn a_field_goes_with_its_deleted_parent() {
    let mut v1 = widgets().to_spoke(json!({"spec": {"color": "red"}}));
    v1.as_object_mut().unwrap().remove("spec");
    assert_eq!(widgets().to_hub(v1).get("spec"), None);
}

#[test]
fn a_stale_entry_does_not_bring_back_a_removed_field() {
    let v1 = widgets().to_spoke(annotated(json!({"spec.color": "red"}), json!({})));
    assert_eq!(widgets().to_hub(v1)["spec"], json!({}));
}

#[test]
fn a_forged_annotation_sets_nothing_that_is_undeclared_or_invalid() {
    let forged = json!({
        "spec.color": 5,
        "spec.enabled": null,
        "spec.image": "evil",
        "spec.endpoints[].protocol": {"web": "GOPHER"},
        "status.phase": "Ready",
        "metadata.name": "other",
    });
    let deep = format!(
        r#"{{"spec.color":{}{}}}"#,
        "[".repeat(50_000),
        "]".repeat(50_000)
    );
    for annotation in [
        &forged.to_string(),
        "",
        "[]",
        "{",
        r#"{"spec.color":{]}"#,
        &deep,
    ] {
        let v2 = widgets().to_hub(annotated(annotation, json!({"ports": [{"name": "web"}]})));
        assert_eq!(v2["spec"], json!({"endpoints": [{"name": "web"}]}));
        assert_eq!(
            (&v2["status"], v2["metadata"].get("name")),
            (&json!({}), None)
        );
    }
}

#[test]
fn a_kept_value_must_pass_its_schema() {
    widget_version!(Old, "v1", {});
    widget_version!(New, "v2", {"extra": {"type": "object", "required": ["id"], "properties": {
        "id": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 3},
        "level": {"type": "integer", "format": "int32", "minimum": 1},
        "since": {"type": "string", "format": "date-time"},
    }}});
    let test = ConversionTest::new(|it: &mut Conversion<Old, New>| _ = it.keep("spec.extra"));
    let restored = |extra: Value| {
        test.to_hub(annotated(json!({"spec.extra": extra}), json!({})))["spec"].take()
    };
    assert_eq!(
        restored(json!({"id": "a", "unknown": 1})),
        json!({"extra": {"id": "a"}})
    );
    for invalid in [
        json!({}),
        json!({"id": "A"}),
        json!({"id": "abcd"}),
        json!({"id": "a", "level": 0}),
        json!({"id": "a", "level": 1.5}),
        json!({"id": "a", "level": 3_000_000_000_u32}),
        json!({"id": "a", "since": "yesterday"}),
    ] {
        assert_eq!(restored(invalid.clone()), json!({}), "{invalid}");
    }
    test.assert_round_trips();
}

#[test]
fn entries_from_a_newer_release_are_passed_on() {
    let entry = r#"{"spec.future":[1]}"#;
    let v2 = widgets().to_hub(annotated(entry, json!({})));
    assert_eq!(v2["metadata"]["annotations"][ANNOTATION], entry);
}

#[test]
fn the_annotations_fill_up_to_the_api_servers_limit_and_no_further() {
    const LIMIT: usize = 256 * 1024;
    let whole = r#"{"spec.color":"a long name for a colour","spec.enabled":true}"#;
    let room_for = |kept: &str| LIMIT - "own".len() - ANNOTATION.len() - kept.len();
    for (own, expected) in [
        (room_for(whole), json!(whole)),
        (room_for(whole) + 1, json!(r#"{"spec.enabled":true}"#)),
        (LIMIT - "own".len(), Value::Null),
    ] {
        let v1 = widgets().to_spoke(json!({
            "metadata": {"annotations": {"own": "\"".repeat(own)}},
            "spec": {"color": "a long name for a colour", "enabled": true},
        }));
        assert_eq!(v1["metadata"]["annotations"][ANNOTATION], expected);
        assert_eq!(
            v1["metadata"]["annotations"]["own"].as_str().unwrap().len(),
            own
        );
    }
}

#[test]
fn a_field_that_nobody_mentioned_is_kept_unless_it_is_status() {
    widget_version!(Old, "v1", {"inner": object(json!({}))});
    widget_version!(New, "v2", {"inner": object(json!({"new": count()}))}, {"phase": string()});
    let test = ConversionTest::new(|_: &mut Conversion<Old, New>| {});
    let new = json!({"spec": {"inner": {"new": 1}}, "status": {"phase": "Ready"}});
    let returned = test.to_hub(test.to_spoke(new.clone()));
    assert_eq!(
        (&returned["spec"], &returned["status"]),
        (&new["spec"], &json!({}))
    );
}

#[test]
fn status_is_kept_on_request() {
    let test =
        ConversionTest::new(|it: &mut Conversion<V1, V2>| _ = it.keep_forgeable("status.phase"));
    let status = json!({"phase": "Ready"});
    assert_eq!(
        test.to_hub(test.to_spoke(json!({"status": status})))["status"],
        status
    );
}
