//! The `widgets` example on the real API server.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, eventually, items};

fn widget(version: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("shop.example.com/{version}"),
        "kind": "Widget",
        "metadata": {"name": name},
        "spec": spec,
    })
}

/// One Widget's spec, as `version` spells it.
fn spec(version: &str, replicas: u32, seconds: u32) -> Value {
    match version {
        "v1" => json!({"image": "app:1", "size": replicas, "timeout": format!("{seconds}s")}),
        _ => json!({"image": "app:1", "replicas": replicas, "timeoutSeconds": seconds}),
    }
}

const VERSIONS: [&str; 3] = ["v1", "v2", "v3"];

#[test]
fn three_versions_convert_and_outlive_the_webhook() {
    needs_cluster!();
    needs!("helm");
    let project = Project::example("widgets");
    project.ok("kb-rs generate");
    project.assert_clean();
    let cluster = Cluster::start();
    cluster.load_image(&project, "latest");
    cluster.run_in(&project, "make deploy").ok();
    cluster.wait_for_webhooks(2);
    eventually("conversion", || {
        cluster
            .feed(
                "create --dry-run=server",
                widget("v3", "probe", spec("v3", 1, 1)),
            )
            .status
            == 0
    });

    for written in VERSIONS {
        cluster
            .feed("create", widget(written, written, spec(written, 2, 90)))
            .ok();
        cluster
            .feed("create", widget(written, "large", spec(written, 11, 90)))
            .fails("at most 10 replicas");
    }
    for read in VERSIONS {
        assert_eq!(
            cluster.get(&format!("widgets.{read}.shop.example.com v1"))["spec"],
            spec(read, 2, 90)
        );
        let list = cluster.get(&format!("widgets.{read}.shop.example.com"));
        assert_eq!(
            Vec::from_iter(
                items(&list["items"])
                    .iter()
                    .map(|item| item["spec"].clone())
            ),
            vec![spec(read, 2, 90); 3]
        );
    }

    // Two managers, each with its own version and only its own fields.
    cluster
        .feed(
            "apply --server-side --field-manager=new",
            widget("v3", "shared", json!({"image": "app:1", "enabled": false})),
        )
        .ok();
    cluster
        .feed(
            "apply --server-side --field-manager=old",
            widget("v1", "shared", json!({"size": 4})),
        )
        .ok();
    cluster
        .feed(
            "apply --server-side --field-manager=old",
            widget("v1", "shared", json!({"size": 5})),
        )
        .ok();
    assert_eq!(
        cluster.get("widgets.v3.shop.example.com shared")["spec"],
        json!({"image": "app:1", "enabled": false, "replicas": 5, "timeoutSeconds": 30})
    );
    cluster
        .feed(
            "apply --server-side --field-manager=new",
            widget("v3", "shared", json!({"image": "app:1", "replicas": 1})),
        )
        .fails("conflict with \"old\"");

    let as_replica = "--as system:serviceaccount:widgets-system:widgets-controller-manager";
    let retarget = r#"--type=json -p '[{"op": "replace", "path": "/spec/conversion/webhook/clientConfig/service/name", "value": "other"}]'"#;
    cluster
        .kubectl(&format!(
            "patch crd widgets.shop.example.com {as_replica} {retarget}"
        ))
        .fails("may change caBundle, and nothing else");

    the_stored_version_moves_and_the_old_one_is_withdrawn(&cluster, &project);

    let stored = || items(&cluster.get("widgets.v1.shop.example.com")["items"]).len();
    cluster
        .run_in(&project, "make undeploy")
        .fails("still need this server to convert them");
    assert_eq!(cluster.registered().len(), 2);
    cluster
        .run_in(&project, "kubectl delete -k config/default --wait=false")
        .ok();
    assert_eq!(stored(), 4);

    cluster.run_in(&project, "helm install widgets charts/widgets --namespace charted --create-namespace --take-ownership --force-conflicts").ok();
    eventually("conversion by the release", || {
        cluster
            .api()
            .get("/apis/shop.example.com/v3/widgets")
            .is_ok()
            && cluster.get("crd widgets.shop.example.com")["spec"]["conversion"]["webhook"]["clientConfig"]
                ["service"]["namespace"]
                == "charted"
    });
    cluster
        .run_in(&project, "helm uninstall widgets --namespace charted")
        .ok();
    assert_eq!(stored(), 4);

    cluster.run_in(&project, "make uninstall").ok();
    cluster
        .kubectl("get crd widgets.shop.example.com")
        .fails("NotFound");
    cluster.run_in(&project, "make undeploy").ok();
}

/// The objects stay stored as v1 throughout, and the project is put back as it was.
fn the_stored_version_moves_and_the_old_one_is_withdrawn(cluster: &Cluster, project: &Project) {
    let [v1, v2] = ["v1", "v2"].map(|name| format!("src/api/shop_example_com_{name}_widget.rs"));
    let originals = [&v1, &v2].map(|path| (path, project.read(path)));
    project.replace(&v1, "storageversion", "unservedversion");
    project.replace(
        &v2,
        "#[derive(Custom",
        "// +kubebuilder:storageversion\n#[derive(Custom",
    );
    cluster.run_in(project, "make deploy").ok();
    let widgets = |version| {
        cluster
            .api()
            .get(&format!("/apis/shop.example.com/{version}/widgets"))
    };
    eventually("v1 to be withdrawn", || widgets("v1").is_err());
    assert_eq!(
        cluster.get("crd widgets.shop.example.com")["status"]["storedVersions"],
        json!(["v1", "v2"])
    );
    assert_eq!(
        cluster.get("widgets.v3.shop.example.com v1")["spec"],
        spec("v3", 2, 90)
    );
    assert_eq!(
        cluster.get("validatingadmissionpolicy widgets-keep-widgets.shop.example.com")["spec"]["paramKind"]
            ["apiVersion"],
        "shop.example.com/v2"
    );

    originals
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    cluster.run_in(project, "make deploy").ok();
    eventually("v1 to be served again", || widgets("v1").is_ok());
}
