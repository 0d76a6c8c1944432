//! Fields that travel in the annotation.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::ConversionTest;
use serde_json::{Value, json};

use super::{assert_fails, widgets};
use crate::widgets::{V1, V2, anything, count, list, object, string};

const ANNOTATION: &str = "kept.kb-rs/anything";

fn annotated(annotation: impl ToString, spec: Value) -> Value {
    let annotations = json!({ANNOTATION: annotation.to_string()});
    json!({"metadata": {"uid": "1", "annotations": annotations}, "spec": spec, "status": {}})
}

#[test]
fn the_stored_format_does_not_change() {
    let spec = json!({"color": "red", "endpoints": [
        {"name": "web", "protocol": "TCP"}, {"name": "web", "protocol": "UDP"}]});
    let stored = json!({
        "kept.kb-rs/spec.color": r#"{"spec.color":"red"}"#,
        "kept.kb-rs/spec.endpoints.protocol-004aa7310812":
            r#"{"spec.endpoints[].protocol":{}}"#,
        "kept.kb-rs/spec.endpoints.protocol.web-c9aa24036925":
            r#"{"spec.endpoints[].protocol":{"web":"TCP"}}"#,
        "kept.kb-rs/spec.endpoints.protocol.web2-56af3615d4be":
            r#"{"spec.endpoints[].protocol":{"web#2":"UDP"}}"#,
    });
    let v1 = widgets().to_spoke(json!({"spec": spec}));
    assert_eq!(v1["metadata"]["annotations"], stored);
    assert_eq!(widgets().to_hub(v1)["spec"], spec);
}

/// Server-side apply removes a field by removing the annotations that an object without it lacks.
#[test]
fn each_part_that_can_be_removed_has_an_annotation_of_its_own() {
    widget_version!(Old, "v1", {});
    widget_version!(New, "v2", {"extra": {"type": "object", "required": ["id"], "properties": {
        "id": string(), "note": string(), "tags": anything(),
    }}});
    let test = ConversionTest::new(|it: &mut Conversion<Old, New>| _ = it.keep("spec.extra"));
    let old = |extra: &Value| test.to_spoke(json!({"spec": {"extra": extra}}));
    let mut merged = old(&json!({"id": "a", "note": "b", "tags": {"x": 1, "y": 2}}));
    let pruned = old(&json!({"tags": {"x": 1}}));
    let annotations = merged["metadata"]["annotations"].as_object_mut().unwrap();
    annotations.retain(|key, _| pruned["metadata"]["annotations"].get(key).is_some());
    assert_eq!(
        test.to_hub(merged)["spec"]["extra"],
        json!({"id": "a", "tags": {"x": 1}})
    );

    let legal =
        regex::Regex::new(r"^kept\.kb-rs/[[:alnum:]][-.[:alnum:]]{0,61}[[:alnum:]]$").unwrap();
    for (tags, annotations) in [(3, 5), (1000, 1)] {
        let tags = Value::from_iter((0..tags).map(|tag| (format!("é/{tag:099}"), tag)));
        let extra = json!({"id": "a", "tags": tags});
        let converted = old(&extra);
        let keys = converted["metadata"]["annotations"]
            .as_object()
            .unwrap()
            .keys();
        assert_eq!(keys.filter(|key| legal.is_match(key)).count(), annotations);
        assert_eq!(test.to_hub(converted)["spec"]["extra"], extra);
    }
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
    let deep = format!(
        r#"{{"spec.color":{}{}}}"#,
        "[".repeat(50_000),
        "]".repeat(50_000)
    );
    for annotation in [
        r#"{"spec.color":5}"#,
        r#"{"spec.enabled":null}"#,
        r#"{"spec.image":"evil"}"#,
        r#"{"spec.endpoints[].protocol":{"web":"GOPHER"}}"#,
        r#"{"spec.endpoints[].protocol":7}"#,
        r#"{"status.phase":"Ready"}"#,
        r#"{"metadata.name":"other"}"#,
        r#"{"spec.color":{]}"#,
        "",
        "[]",
        "{",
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
        let hub = test.to_hub(annotated(json!({"spec.extra": extra}), json!({})));
        json!([
            hub["spec"],
            hub["metadata"]["labels"]["kept.kb-rs/invalid-value"]
        ])
    };
    assert_eq!(
        restored(json!({"id": "a", "unknown": 1})),
        json!([{"extra": {"id": "a"}}, null])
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
        assert_eq!(
            restored(invalid.clone()),
            json!([{}, "spec.extra"]),
            "{invalid}"
        );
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
    let room = 256 * 1024 - "own".len();
    let kept = r#"kept.kb-rs/spec.color{"spec.color":"ultramarine"}kept.kb-rs/spec.enabled{"spec.enabled":true}"#;
    let both = json!({"color": "ultramarine", "enabled": true});
    for (own, expected) in [
        (room - kept.len(), both.clone()),
        (room - kept.len() + 1, json!({"enabled": true})),
        (room, json!({})),
    ] {
        let metadata = json!({"annotations": {"own": "\"".repeat(own)}});
        let returned =
            widgets().to_hub(widgets().to_spoke(json!({"metadata": metadata, "spec": both})));
        assert_eq!(returned["spec"], expected);
        assert!(returned["metadata"]["annotations"] == metadata["annotations"]);
        let label = &returned["metadata"]["labels"]["kept.kb-rs/no-room-for"];
        assert_eq!(label.is_null(), expected == both);
    }
}

#[test]
fn a_field_that_nobody_mentioned_is_kept() {
    widget_version!(Old, "v1", {"inner": object(json!({}))});
    widget_version!(New, "v2", {"inner": object(json!({"new": count()}))});
    let test = ConversionTest::new(|_: &mut Conversion<Old, New>| {});
    let new = json!({"spec": {"inner": {"new": 1}}});
    assert_eq!(test.to_hub(test.to_spoke(new.clone()))["spec"], new["spec"]);
}

#[test]
fn a_status_field_that_nobody_mentioned_is_a_mistake() {
    widget_version!(Old, "v1", {});
    widget_version!(New, "v2", {}, {"phase": string()});
    assert_fails("only v2 has status.phase; choose", || {
        ConversionTest::new(|_: &mut Conversion<Old, New>| {})
    });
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
