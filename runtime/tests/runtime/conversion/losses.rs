//! Fields that no rule names: kept where that is safe, and otherwise marked.

use kb_runtime::conversion::Conversion;
use kb_runtime::testing::ConversionTest;
use serde_json::{Value, json};

use super::{assert_fails, widgets};
use crate::widgets::{V1, V2, convert_v1, count, string};

const UNKNOWN: &str = "kept.kb-rs/unknown-field";

#[test]
fn a_field_of_a_newer_crd_is_carried_and_marked() {
    let label = |object: &Value| object["metadata"]["labels"][UNKNOWN].clone();
    let v1 = widgets().to_spoke(json!({"spec": {"replicas": 1, "shape": "round"}}));
    assert_eq!(label(&v1), "spec.shape");
    assert_eq!(label(&widgets().to_hub(v1)), "spec.shape");

    let v2 = widgets().to_hub(json!({"spec": {"ports": [{"name": "a"}, {"tls": true}]}}));
    assert!(label(&v2).as_str().unwrap().starts_with("spec.ports.tls-"));
    assert_eq!(label(&widgets().to_hub(json!({"top": 1}))), "top");

    let open = json!({"metadata": {"any": 1}, "spec": {"payload": {"any": [{"thing": 1}]}}});
    assert_eq!(label(&widgets().to_hub(open)), Value::Null);
}

#[test]
fn a_field_that_a_newer_server_kept_is_marked_until_it_is_retired() {
    let annotations = json!({"kept.kb-rs/spec.shape": r#"{"spec.shape":"round"}"#});
    let object = json!({"metadata": {"annotations": annotations}});
    assert_eq!(
        widgets().to_hub(object.clone())["metadata"],
        json!({"annotations": annotations, "labels": {UNKNOWN: "spec.shape"}})
    );
    let retiring =
        |path| ConversionTest::new(|it: &mut Conversion<V1, V2>| convert_v1(it.retire(path)));
    assert_eq!(retiring("spec.shape").to_hub(object)["metadata"], json!({}));
    assert_fails("spec.color is still in a version", || {
        retiring("spec.color")
    });
}

widget_version!(Joined, "v1", {"address": string()});
widget_version!(Split, "v2", {"host": string(), "port": count()});
widget_version!(Colored, "v2", {"host": string(), "port": count(), "color": string()});

/// Leaves the old fields for the API server to prune.
fn split_address<Hub>(conversion: &mut Conversion<Joined, Hub>) {
    conversion.edit(
        |object| {
            if let Some(address) = object["spec"]["address"].as_str().map(str::to_owned) {
                let (host, port) = address.split_once(':').unwrap_or((&address, ""));
                object["spec"]["host"] = json!(host);
                if let Ok(port) = port.parse::<u32>() {
                    object["spec"]["port"] = json!(port);
                }
            }
            Ok(())
        },
        |object| {
            if let Some(host) = object["spec"]["host"].as_str() {
                let port = object["spec"]["port"].as_u64().map(|it| format!(":{it}"));
                object["spec"]["address"] = json!(format!("{host}{}", port.unwrap_or_default()));
            }
            Ok(())
        },
    );
}

#[test]
fn beside_an_edit_only_what_it_does_not_carry_is_kept() {
    let test = ConversionTest::new(split_address::<Colored>);
    let mut v1 = test.to_spoke(json!({"spec": {"host": "a", "port": 1, "color": "red"}}));
    assert_eq!(
        v1["metadata"]["annotations"],
        json!({"kept.kb-rs/spec.color": r#"{"spec.color":"red"}"#})
    );
    v1["spec"]["address"] = json!("b");
    let v2 = test.to_hub(v1);
    assert_eq!(v2["spec"], json!({"host": "b", "color": "red"}));
    assert_eq!(v2["metadata"], json!({}));
}

#[test]
fn an_empty_edit_hides_no_field() {
    let test = ConversionTest::new(|it: &mut Conversion<Joined, Split>| {
        it.edit(|_| Ok(()), |_| Ok(()));
    });
    let spec = json!({"host": "a", "port": 1});
    assert_eq!(
        test.to_hub(test.to_spoke(json!({"spec": spec})))["spec"],
        spec
    );
    assert_fails("choose what happens to it with `keep`", || {
        test.assert_round_trips()
    });
}

#[test]
fn the_test_names_only_the_field_that_the_edit_ignores() {
    widget_version!(Renamed, "v2", {"url": string()});
    widget_version!(Extended, "v2", {"url": string(), "color": string()});
    fn rename<Hub>(conversion: &mut Conversion<Joined, Hub>) {
        let copy = |from: &'static str, to: &'static str| {
            move |object: &mut Value| {
                if let Some(value) = object["spec"].get(from).cloned() {
                    object["spec"][to] = value;
                }
                Ok(())
            }
        };
        conversion.edit(copy("address", "url"), copy("url", "address"));
    }
    ConversionTest::new(rename::<Renamed>).assert_round_trips();
    assert_fails("only v2 has spec.color;", || {
        ConversionTest::new(rename::<Extended>).assert_round_trips()
    });
}

#[test]
fn a_status_field_that_no_edit_carries_is_marked() {
    widget_version!(Old, "v1", {}, {"state": string()});
    widget_version!(New, "v2", {}, {"phase": string(), "reason": string()});
    let copy = |from: &'static str, to: &'static str| {
        move |object: &mut Value| {
            if let Some(value) = object["status"].get(from).cloned() {
                object["status"][to] = value;
            }
            Ok(())
        }
    };
    let test = ConversionTest::new(|it: &mut Conversion<Old, New>| {
        it.edit(copy("state", "phase"), copy("phase", "state"));
    });
    let carried = test.to_spoke(json!({"status": {"phase": "Ready", "reason": null}}));
    assert_eq!(carried["status"], json!({"state": "Ready"}));
    assert_eq!(carried["metadata"], json!({}));
    let dropped = test.to_spoke(json!({"status": {"phase": "Ready", "reason": "all is well"}}));
    assert_eq!(
        dropped["metadata"],
        json!({"labels": {"kept.kb-rs/dropped-field": "status.reason"}})
    );
    assert_fails("status.reason", || test.assert_round_trips());
}

#[test]
fn a_status_list_that_comes_back_shorter_is_marked() {
    widget_version!(One, "v1", {}, {"zone": string()});
    widget_version!(Many, "v2", {}, {"zones": {"type": "array", "items": string()}});
    let test = ConversionTest::new(|it: &mut Conversion<One, Many>| {
        it.edit(
            |object| {
                object["status"]["zones"] = json!([object["status"]["zone"]]);
                Ok(())
            },
            |object| {
                object["status"]["zone"] = object["status"]["zones"][0].clone();
                Ok(())
            },
        );
    });
    let labels =
        |zones| test.to_spoke(json!({"status": {"zones": zones}}))["metadata"]["labels"].take();
    assert_eq!(labels(json!(["a"])), Value::Null);
    assert_eq!(
        labels(json!(["a", "b"])),
        json!({"kept.kb-rs/dropped-field": "status.zones"})
    );
}

#[test]
fn an_invalid_value_stays_in_its_annotation() {
    let annotations = json!({"kept.kb-rs/spec.color": r#"{"spec.color":5}"#});
    let v2 = widgets().to_hub(json!({"metadata": {"annotations": annotations}, "spec": {}}));
    let labels = json!({"kept.kb-rs/invalid-value": "spec.color"});
    assert_eq!(
        v2["metadata"],
        json!({"annotations": annotations, "labels": labels})
    );
}
