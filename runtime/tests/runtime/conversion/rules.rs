//! What `rename`, `convert`, `discard` and `edit` do to an object.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::ConversionTest;
use serde_json::{Value, json};

use super::{assert_fails, widgets};
use crate::widgets::{V1, V2, convert_v3, count, object, string};

#[test]
fn only_what_differs_changes() {
    let payload =
        json!({"big": 9_007_199_254_740_993_u64, "none": null, "empty": {}, "a\"b": [[]]});
    let v1 = json!({"image": "web", "size": 0, "timeout": "90s", "payload": payload,
        "ports": [{"name": "a"}, {"name": "b", "number": 80}]});
    let v2 = json!({"image": "web", "replicas": 0, "timeoutSeconds": 90, "payload": payload,
        "endpoints": [{"name": "a"}, {"name": "b", "port": 80}]});
    assert_eq!(widgets().to_hub(json!({"spec": v1}))["spec"], v2);
    assert_eq!(widgets().to_spoke(json!({"spec": v2}))["spec"], v1);
}

#[test]
fn partial_objects_gain_nothing_but_the_metadata_that_the_api_server_demands() {
    let bare = json!({"apiVersion": "shop.example.com/v2", "kind": "Widget", "metadata": {}});
    assert_eq!(widgets().to_hub(json!({})), bare);
    assert_eq!(widgets().to_hub(json!({"metadata": {}})), bare);
    for (v1, v2) in [
        (json!({}), json!({})),
        (json!({"size": 1}), json!({"replicas": 1})),
        (json!({"timeout": null}), json!({"timeoutSeconds": null})),
        (json!({"ports": null}), json!({"endpoints": null})),
        (json!({"ports": [{}]}), json!({"endpoints": [{}]})),
    ] {
        assert_eq!(widgets().to_hub(json!({"spec": v1}))["spec"], v2);
    }
}

#[test]
fn a_parent_is_made_only_for_a_value() {
    let test = ConversionTest::new(convert_v3);
    let to_v3 = |spec| test.to_spoke(json!({"spec": spec}))["spec"].take();
    assert_eq!(
        to_v3(json!({"replicas": 2})),
        json!({"scale": {"replicas": 2}})
    );
    assert_eq!(to_v3(json!({"image": "web"})), json!({"image": "web"}));
}

#[test]
fn fields_can_swap_names() {
    widget_version!(Old, "v1", {"a": string(), "b": count()});
    widget_version!(New, "v2", {"a": count(), "b": string()});
    let test = ConversionTest::new(|conversion: &mut Conversion<Old, New>| {
        conversion
            .rename("spec.a", "spec.b")
            .rename("spec.b", "spec.a");
    });
    assert_eq!(
        test.to_hub(json!({"spec": {"a": "x", "b": 1}}))["spec"],
        json!({"a": 1, "b": "x"})
    );
    test.assert_round_trips();
}

#[test]
fn rules_reach_each_value_of_a_map_and_each_item_of_a_list() {
    fn map(properties: Value) -> Value {
        json!({"type": "object", "additionalProperties": object(properties)})
    }
    widget_version!(Old, "v1", {
        "pools": map(json!({"size": count()})),
        "hosts": {"type": "array", "items": string()},
    });
    widget_version!(New, "v2", {
        "groups": map(json!({"replicas": count(), "zone": string()})),
        "hosts": {"type": "array", "items": {"type": "array", "items": string()}},
    });
    let test = ConversionTest::new(|conversion: &mut Conversion<Old, New>| {
        conversion.rename("spec.pools", "spec.groups");
        conversion.rename("spec.pools.*.size", "spec.groups.*.replicas");
        conversion.keep("spec.groups.*.zone");
        conversion.convert(
            "spec.hosts[]",
            "spec.hosts[]",
            |host: String| Ok(host.split('.').map(String::from).collect()),
            |labels: Vec<String>| Ok(labels.join(".")),
        );
    });
    let old = json!({"pools": {"a": {}, "b": {"size": 2}}, "hosts": ["a.b", "c"]});
    let new = json!({"groups": {"a": {}, "b": {"replicas": 2}}, "hosts": [["a", "b"], ["c"]]});
    assert_eq!(test.to_hub(json!({"spec": old}))["spec"], new);
    test.hub_values("spec.hosts[]", [["a", "b"]])
        .assert_round_trips();
}

#[test]
fn a_value_of_the_wrong_type_fails_naming_the_field() {
    assert_fails("spec.timeout: expected a string, found a number", || {
        widgets().to_hub(json!({"spec": {"timeout": 5}}))
    });
}

fn editing(edit: fn(&mut Value)) -> ConversionTest<V1, V2> {
    ConversionTest::new(|conversion: &mut Conversion<V1, V2>| {
        let edit = move |object: &mut Value| {
            edit(object);
            Ok(())
        };
        conversion
            .rename("spec.size", "spec.replicas")
            .edit(edit, edit);
    })
}

#[test]
fn an_edit_sees_the_hubs_names_both_ways() {
    let test =
        editing(|object| object["spec"]["image"] = json!(object["spec"]["replicas"].to_string()));
    assert_eq!(
        test.to_hub(json!({"spec": {"size": 3}}))["spec"]["image"],
        "3"
    );
    assert_eq!(
        test.to_spoke(json!({"spec": {"replicas": 4}}))["spec"],
        json!({"image": "4", "size": 4})
    );
}

#[test]
fn an_edit_cannot_change_an_objects_identity() {
    let metadata = json!({"name": "a", "namespace": "b", "uid": "c", "labels": {"old": "1"}});
    let convert = |edit| editing(edit).to_hub(json!({"metadata": metadata}));
    let mut expected =
        json!({"apiVersion": "shop.example.com/v2", "kind": "Widget", "metadata": metadata});
    assert_eq!(convert(|object| *object = json!({})), expected);

    expected["metadata"]["labels"] = json!({"new": "2"});
    let impostor = |object: &mut Value| {
        let metadata = json!({"name": "x", "finalizers": ["y"], "labels": {"new": "2"}});
        *object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    };
    assert_eq!(convert(impostor), expected);
    assert_fails(
        "Widget b/a to shop.example.com/v2: the conversion function left no object",
        || convert(|object| *object = Value::Null),
    );
}
