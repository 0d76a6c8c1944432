//! An existing kube-rs operator gets webhooks from a project beside it, keeping its types and CRD.

use serde_json::json;

use crate::deploy::Engine;
use crate::support::{Cluster, Project, assert_contains, command, eventually, namespaced_crd, run};

const WORKSPACE: &str = r#"
[workspace]
members = ["operator"]
resolver = "3"

[workspace.dependencies]
k8s-openapi = { version = "0.29", features = ["v1_36", "schemars"] }
"#;

const OPERATOR: &str = r#"
[package]
name = "shop-operator"
version = "0.1.0"
edition = "2024"

[dependencies]
k8s-openapi.workspace = true
kube = { version = "5.3", default-features = false, features = ["derive"] }
schemars = "1"
serde = "1"
serde_json = "1"
"#;

fn version(name: &str, field: &str) -> String {
    format!(
        r#"pub mod {name} {{
            #[derive(kube::CustomResource, Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
            #[kube(group = "shop.example.org", version = "{name}", kind = "Gadget", namespaced)]
            pub struct GadgetSpec {{ pub image: String, pub {field}: Option<i32> }}
        }}"#
    )
}

#[test]
fn defaulting_validation_and_conversion_for_its_types() {
    let project = Project::init("my répo/beside", "");
    project.write("../Cargo.toml", WORKSPACE);
    project.write("../operator/Cargo.toml", OPERATOR);
    project.write(
        "../operator/src/lib.rs",
        version("v1", "size") + &version("v2", "replicas"),
    );
    project.ok("kb-rs create webhook --group shop.example.org --version v2 --kind Gadget --type shop_operator::v2::Gadget --defaulting --programmatic-validation --conversion --spoke v1");
    assert_contains(
        &project.read("Cargo.toml"),
        r#"shop-operator = { path = "../operator" }"#,
    );
    project.ok("cargo fmt --check");
    project.write_rule(
        "mutate_shop_example_org_v2_gadget",
        "gadget.spec.replicas.get_or_insert(1);",
    );
    project.write_rule(
        "validate_shop_example_org_v2_gadget",
        r#"if gadget.spec.replicas > Some(10) { return Err(deny("too many")); }"#,
    );
    project.replace(
        "src/api/convert_shop_example_org_gadget_v1.rs",
        "// TODO(user)",
        "conversion.rename(\"spec.size\", \"spec.replicas\");\n//",
    );
    for handler in ["mutate", "validate"] {
        for (folder, extension) in [("src/webhooks", "rs"), ("tests/cases", "yaml")] {
            project.replace(
                &format!("{folder}/{handler}_shop_example_org_v2_gadget.{extension}"),
                "spec: {}",
                "spec: {image: app}",
            );
        }
    }
    project.share_builds();
    project.ok("make test");
    needs!("buildah");
    let server = Engine::new(&project).build();
    assert_contains(
        &run(
            command(&project.root, "env")
                .arg(&server)
                .arg("--print-crds"),
            "",
        )
        .ok(),
        "[]",
    );

    needs_cluster!();
    let cluster = Cluster::start();
    let served = |name: &str, field: &str| {
        let spec = json!({
            "type": "object",
            "properties": {"image": {"type": "string"}, field: {"type": "integer"}},
        });
        json!({
            "name": name,
            "served": true,
            "storage": name == "v1",
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
        })
    };
    let crd = namespaced_crd(
        "gadgets.shop.example.org",
        "Gadget",
        json!([served("v1", "size"), served("v2", "replicas")]),
    );
    cluster.feed("apply", &crd).ok();
    cluster.node().images.insert("beside:latest".into(), server);
    cluster.run_in(&project, "make deploy").ok();
    cluster.wait_for_webhooks(2);
    let gadget = |name: &str, spec| {
        json!({
            "apiVersion": "shop.example.org/v1",
            "kind": "Gadget",
            "metadata": {"name": name},
            "spec": spec,
        })
    };
    eventually("conversion", || {
        cluster
            .feed("create", gadget("plain", json!({"image": "app"})))
            .status
            == 0
    });
    cluster
        .feed(
            "create",
            gadget("large", json!({"image": "app", "size": 11})),
        )
        .fails("too many");

    // A release of the operator adds a field that the converter does not know.
    let mut newer = crd.clone();
    newer["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        ["color"] = json!({"type": "string"});
    cluster.feed("apply", &newer).ok();
    let red = gadget("red", json!({"image": "app", "color": "red"}));
    eventually("a refusal", || {
        (cluster.feed("create --dry-run=server", &red).stderr).contains("could lose spec.color")
    });

    // The operator's own releases leave the wiring in place, and this project never deletes its CRD.
    cluster.feed("apply", &crd).ok();
    cluster.run_in(&project, "make uninstall").ok();
    assert_eq!(
        cluster.get("gadgets.v2.shop.example.org plain")["spec"],
        json!({"image": "app", "replicas": 1})
    );
    cluster
        .run_in(&project, "make undeploy")
        .fails("still need this server");
}
