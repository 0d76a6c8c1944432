use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains, documents, find, items};

#[test]
fn a_project_without_apis_never_runs_cargo() {
    let project = Project::init("hooks", "");
    let without_path = |line: &str| {
        project.run(&format!(
            "env PATH=/nowhere {} {line}",
            env!("CARGO_BIN_EXE_kb-rs")
        ))
    };
    without_path("create webhook --kind Pod").ok();
    without_path("generate").ok();
    without_path("create api --group shop --kind Widget --make=false").ok();
    without_path("create webhook --kind Widget").ok();
    without_path("generate").fails("cannot run cargo");
}

#[test]
fn mistakes_are_refused_with_their_fix() {
    let project = Project::init("hooks", "");
    for version in ["v1", "v2", "v3"] {
        project.ok(&format!(
            "kb-rs create api --group shop --version {version} --kind Widget --make=false"
        ));
    }
    for (line, reason) in [
        (
            "create api --group apps --kind Widget",
            "Kubernetes' own groups",
        ),
        (
            "create api --group shop --version v4 --kind Widget --namespaced=false",
            "same plural and scope",
        ),
        (
            "create webhook --group shop --kind Wigdet",
            "did you mean `Widget`",
        ),
        (
            "create webhook --group shop.example.com --kind Wigdet --version v1",
            "did you mean `Widget`",
        ),
        (
            "create webhook --group shpo --kind Widget",
            "did you mean `shop.example.com`",
        ),
        (
            "create webhook --kind Widget --version v9",
            "use one of: v3, v2, v1",
        ),
        (
            "create webhook --kind Widget --version v2 --conversion",
            "--spoke v1,v3",
        ),
        (
            "create webhook --kind Widget --version v2 --conversion --spoke v2",
            "is the hub",
        ),
        (
            "create webhook --kind Widget --version v2 --conversion --spoke v9",
            "kb-rs create api",
        ),
        (
            "create webhook --kind Widget --version v2 --conversion --spoke v1",
            "nothing converts v3",
        ),
    ] {
        project.refuses(&format!("kb-rs {line}"), reason);
    }
    project.replace(
        "src/api/shop_example_com_v2_widget.rs",
        "#[derive(Custom",
        "// +kubebuilder:storageversion\n#[derive(Custom",
    );
    project.refuses("kb-rs generate", "stored at two versions");
}

#[test]
fn crds_follow_the_types_and_only_converted_ones_are_wired() {
    needs!("kustomize", "helm", "kubectl");
    // Each part goes on from the last, and a project of its own would cost several builds.
    let project = clean_project_with_apis();
    every_way_to_install_wires_conversion(&project);
    the_installer_keeps_crds_apart(&project);
    a_field_that_conversion_would_lose_is_reported(&project);
    odd_names_are_accepted_by_a_cluster(&project);
}

fn clean_project_with_apis() -> Project {
    let project = Project::init("own-apis", "--helm");
    project.share_builds();
    project.ok("kb-rs create api --group shop --version v1 --kind Widget");
    assert!(project.has("config/crd/bases/shop.example.com_widgets.yaml"));
    project.replace(
        "src/api/shop_example_com_v1_widget.rs",
        "pub foo: Option<String>,",
        "pub foo: Option<String>,\n    pub size: Option<i32>,",
    );
    for line in [
        "create api --group shop --version v2 --kind Widget --make=false",
        "create webhook --group shop --version v2 --kind Widget --conversion --spoke v1 --defaulting --programmatic-validation",
        "create api --group shop --version v3 --kind Widget --make=false",
        "create api --group 3d --version v1 --kind Option --namespaced=false --make=false",
        "create api --group shop --version v1 --kind self-Type --make=false",
        "create webhook --group 3d --kind Option",
        "create webhook --kind self-Type --subresource status",
        "generate",
        "generate --check",
    ] {
        project.ok(&format!("kb-rs {line}"));
    }
    assert_contains(
        &project.assert_clean(),
        "convert_shop_example_com_widget_v3::round_trips_lose_nothing ... ok",
    );
    project
}

fn every_way_to_install_wires_conversion(project: &Project) {
    project.write(
        "overlay/kustomization.yaml",
        "resources: [../config/default, ../config/crd]\nnamespace: platform\nnamePrefix: blue-\n",
    );
    for certs in ["cert-manager", "provided", "self"] {
        project.ok(&format!("kb-rs edit --certs {certs}"));
        let from_helm = documents(
            &project.ok("helm template own-apis charts/own-apis --namespace own-apis-system"),
        );
        for (objects, prefix, namespace) in [
            (
                project.kustomize("config/crd"),
                "own-apis",
                "own-apis-system",
            ),
            (from_helm, "own-apis", "own-apis-system"),
            (project.kustomize("overlay"), "blue-own-apis", "platform"),
        ] {
            let widgets = find(
                &objects,
                "CustomResourceDefinition",
                "widgets.shop.example.com",
            );
            let service = json!({
                "name": format!("{prefix}-webhook-service"),
                "namespace": namespace,
                "path": "/convert",
            });
            assert_eq!(
                widgets["spec"]["conversion"],
                json!({
                    "strategy": "Webhook",
                    "webhook": {
                        "conversionReviewVersions": ["v1"],
                        "clientConfig": {"service": service},
                    },
                })
            );
            let is_kept = |object: &Value| {
                let annotations = &object["metadata"]["annotations"];
                annotations["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false"
                    && annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
            };
            for object in &objects {
                let must_stay = ["CustomResourceDefinition", "Namespace"]
                    .contains(&object["kind"].as_str().unwrap())
                    || object["metadata"]["labels"]["kb-rs-guards"].is_string();
                assert_eq!(is_kept(object), must_stay, "{}", object["metadata"]);
            }
            let injection = if certs == "cert-manager" {
                json!(format!("{namespace}/{prefix}-serving-cert"))
            } else {
                Value::Null
            };
            assert_eq!(
                widgets["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
                injection
            );
            let versions = items(&widgets["spec"]["versions"]).iter().map(|version| {
                json!([
                    version["name"],
                    version["storage"],
                    version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"]
                        ["type"]
                ])
            });
            assert_eq!(
                json!(Vec::from_iter(versions)),
                json!([
                    ["v1", true, "integer"],
                    ["v2", false, "integer"],
                    ["v3", false, "integer"]
                ])
            );
            let other = find(
                &objects,
                "CustomResourceDefinition",
                "options.3d.example.com",
            );
            assert_eq!(
                (other["spec"].get("conversion"), &other["spec"]["scope"]),
                (None, &json!("Cluster"))
            );
            assert!(
                objects
                    .iter()
                    .all(|object| object["apiVersion"] != "kb-rs/v1")
            );
        }
    }
}

fn the_installer_keeps_crds_apart(project: &Project) {
    project.ok("make build-installer CONFIG=overlay");
    let installer = documents(&project.read("dist/crds.yaml"));
    assert!(
        !project
            .read("dist/install.yaml")
            .contains("kind: CustomResourceDefinition")
    );
    let guard = |kind| find(&installer, kind, "keep-widgets.shop.example.com");
    assert_eq!(
        guard("ValidatingAdmissionPolicyBinding")["spec"]["policyName"],
        guard("ValidatingAdmissionPolicy")["metadata"]["name"]
    );
    project.replace("overlay/kustomization.yaml", ", ../config/crd", "");
    project
        .run("make build-installer CONFIG=overlay")
        .fails("add config/crd");
}

fn a_field_that_conversion_would_lose_is_reported(project: &Project) {
    // A field that only one version has fails the scaffolded test, by name, until it is kept.
    project.replace(
        "src/api/shop_example_com_v3_widget.rs",
        "pub size:",
        "pub color: Option<String>,\n    pub size:",
    );
    project.run("kb-rs generate --check").exits(1);
    project.run("make test").fails("spec.color");

    project.ok("kb-rs delete webhook --kind Widget --conversion");
    assert_contains(
        &project.run("kb-rs generate").exits(0).stderr,
        "differ and nothing converts them",
    );
}

fn odd_names_are_accepted_by_a_cluster(project: &Project) {
    needs_cluster!();
    let cluster = Cluster::start();
    cluster.run_in(project, "make install").ok();
    cluster.wait_for_crds();
    cluster.run_in(project, "kubectl apply -f config/samples/api_3d_example_com_v1_option.yaml -f config/samples/shop_example_com_v1_self_type.yaml").ok();
}
