//! CPU time for a custom resource's handler, an untyped handler and conversion.

use anyhow::Result;
use serde_json::{Value, json};

use crate::case::Case;
use crate::load::{CONNECTIONS, cpu_per_call};
use crate::report::Comparison;
use crate::scaffold::Scaffold;
use crate::server::{Contender, Server};
use crate::workshop::{self, Workshop};

pub fn run(workshop: &Workshop) -> Result<()> {
    let servers = [
        Server::start(workshop, Contender::KbRs, &scaffold(workshop)?.release()?)?,
        Server::start(
            workshop,
            Contender::ControllerRuntime,
            &workshop.controller_runtime_peer()?,
        )?,
    ];
    let case = |name: &str, path, review: Value| {
        Case::new(name.into(), path, review.to_string().as_bytes())
    };
    let pod = std::fs::read(workshop.benches.join("reviews/pod-typical-create.json"))?;
    let cases = [
        (
            case(
                "a custom resource's mutator",
                "/mutate-shop-example-com-v2-widget",
                creation(),
            )?,
            CONNECTIONS,
        ),
        (
            Case::new(
                "an untyped mutator, pod-typical-create".into(),
                "/mutate-untyped",
                &pod,
            )?,
            CONNECTIONS,
        ),
        (
            case("converting 1 object", "/convert", conversion(1))?,
            CONNECTIONS,
        ),
        (
            case("converting 1,500 objects", "/convert", conversion(1500))?,
            2,
        ),
    ];
    let mut table = Comparison::new("CPU µs per review", &["controller-runtime"]);
    for (case, connections) in &cases {
        table.add(&case.name, cpu_per_call(&servers, case, *connections)?);
    }
    table.print();
    Ok(())
}

fn scaffold(workshop: &Workshop) -> Result<Scaffold<'_>> {
    let scaffold = Scaffold::init(workshop, "widgets")?;
    let kb_rs = |arguments: &str| workshop::run(&mut scaffold.kb_rs(arguments));
    // Both before either is edited, as a later version starts as a copy of the one before it.
    for version in ["v1", "v2"] {
        kb_rs(&format!(
            "create api --group shop --version {version} --kind Widget --make=false"
        ))?;
    }
    for version in ["v1", "v2"] {
        let types = format!("src/api/shop_example_com_{version}_widget.rs");
        scaffold.fill_in(&types, &format!("widget_{version}_fields.rs"))?;
        scaffold.append(&types, "widget_setting.rs")?;
    }
    kb_rs("create webhook --group shop --version v2 --kind Widget --defaulting")?;
    scaffold.fill_in(
        "src/webhooks/mutate_shop_example_com_v2_widget.rs",
        "mutate_widget.rs",
    )?;
    kb_rs(
        "create webhook --group core --kind Pod,ConfigMap --name label --defaulting --defaulting-path /mutate-untyped",
    )?;
    scaffold.fill_in("src/webhooks/mutate_label.rs", "label_untyped.rs")?;
    kb_rs("create webhook --group shop --version v2 --kind Widget --conversion --spoke v1")?;
    scaffold.fill_in(
        "src/api/convert_shop_example_com_widget_v1.rs",
        "convert_widget.rs",
    )?;
    Ok(scaffold)
}

/// About 2 kB, with the metadata of a stored object.
fn widget(version: &str, count_field: &str, number: usize) -> Value {
    let api_version = format!("shop.example.com/{version}");
    let setting =
        |index| json!({"name": format!("setting-{index}"), "value": format!("value-{index}")});
    let owned = json!({
        "f:metadata": {"f:labels": {".": {}, "f:app.kubernetes.io/name": {}}},
        "f:spec": {".": {}, "f:settings": {}, format!("f:{count_field}"): {}},
    });
    json!({
        "apiVersion": api_version,
        "kind": "Widget",
        "metadata": {
            "name": format!("widget-{number}"),
            "namespace": "shop",
            "uid": format!("6d386eba-2c61-4a93-be67-{number:012}"),
            "generation": 1,
            "creationTimestamp": "2027-01-01T00:00:00Z",
            "labels": {"app.kubernetes.io/name": "checkout"},
            "managedFields": [{
                "manager": "kubectl-create",
                "operation": "Update",
                "apiVersion": api_version,
                "time": "2027-01-01T00:00:00Z",
                "fieldsType": "FieldsV1",
                "fieldsV1": owned,
            }],
        },
        "spec": {count_field: 3, "settings": (0..35).map(setting).collect::<Value>()},
    })
}

fn creation() -> Value {
    let kind = json!({"group": "shop.example.com", "version": "v2", "kind": "Widget"});
    let resource = json!({"group": "shop.example.com", "version": "v2", "resource": "widgets"});
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "40e7ab8b-b57f-4fc1-90d1-9a77d6aaaaca",
            "kind": kind,
            "resource": resource,
            "requestKind": kind,
            "requestResource": resource,
            "name": "widget-0",
            "namespace": "shop",
            "operation": "CREATE",
            "userInfo": {"username": "admin", "groups": ["system:masters", "system:authenticated"]},
            "object": widget("v2", "replicas", 0),
            "oldObject": null,
            "dryRun": false,
            "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1"},
        },
    })
}

fn conversion(count: usize) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "ConversionReview",
        "request": {
            "uid": "40e7ab8b-b57f-4fc1-90d1-9a77d6aaaaca",
            "desiredAPIVersion": "shop.example.com/v2",
            "objects": (0..count).map(|number| widget("v1", "size", number)).collect::<Value>(),
        },
    })
}
