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
    let_v3_scale(&project);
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

    no_write_loses_a_field(&cluster);
    the_stored_version_moves_and_the_old_one_is_withdrawn(&cluster, &project);

    the_converter_goes_and_comes_back(&cluster, &project);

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
    assert_eq!(
        cluster.get("validatingadmissionpolicy widgets-whole-widgets.shop.example.com")["metadata"]
            ["annotations"]["meta.helm.sh/release-name"],
        "widgets"
    );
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

fn let_v3_scale(project: &Project) {
    let types = "src/api/shop_example_com_v3_widget.rs";
    let scale = r#"#[kube(status = "WidgetStatus")]
        #[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"))]
        #[kube(plural"#;
    project.replace(types, "#[kube(plural", scale);
    let status = "#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
        pub struct WidgetStatus { pub replicas: Option<u16> }";
    project.write(types, format!("{}\n{status}", project.read(types)));
    let conversion = "src/api/convert_shop_example_com_widget_v3.rs";
    project.replace(
        conversion,
        "conversion.keep(",
        "conversion.discard(\"status\").keep(",
    );
    project.ok("cargo fmt");
}

fn change_crd(cluster: &Cluster, patch: Value) {
    let command = format!("patch crd widgets.shop.example.com --type=json -p '{patch}'");
    cluster.kubectl(&command).ok();
}

/// Neither call sends the object. The CRD gets a field that the server does not know.
fn scaling_and_deleting_lose_no_field(cluster: &Cluster) {
    let shape = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/shape";
    change_crd(
        cluster,
        json!([{"op": "add", "path": shape, "value": {"type": "string"}}]),
    );
    let mut round = widget(
        "v1",
        "round",
        json!({"image": "app:1", "size": 1, "shape": "round"}),
    );
    round["metadata"]["finalizers"] = json!(["example.com/hold"]);
    eventually("v1 to have the field", || {
        cluster.feed("create", &round).status == 0
    });

    let in_v3 = |verb: &str, rest: &str| {
        cluster.kubectl(&format!("{verb} widgets.v3.shop.example.com {rest}"))
    };
    let scale = r#"--subresource=scale --type=merge -p '{"spec": {"replicas": 3}}'"#;
    let reason = "this write could lose spec.shape";
    eventually("the policy to see the Widget", || {
        // For a few seconds, open watches still prune by the old schema.
        let touch = format!(
            "annotate --overwrite widgets.v1.shop.example.com round n={}",
            fastrand::u32(..)
        );
        cluster.kubectl(&touch).ok();
        let attempt = in_v3("patch", &format!("round {scale} --dry-run=server"));
        attempt.stderr.contains(reason)
    });
    in_v3("patch", &format!("round {scale}")).fails(reason);
    in_v3("delete", "round --wait=false").fails(reason);
    let stored = cluster.get("widgets.v1.shop.example.com round");
    assert_eq!(stored["spec"], round["spec"]);
    assert_eq!(stored["metadata"].get("deletionTimestamp"), None);
    in_v3("patch", &format!("shared {scale}")).ok();

    // A controller that uses v3 can still finish a deletion.
    cluster
        .kubectl("delete widgets.v1.shop.example.com round --wait=false")
        .ok();
    in_v3(
        "patch",
        r#"round --type=merge -p '{"metadata": {"finalizers": null}}'"#,
    )
    .ok();
    in_v3("get", "round").fails("NotFound");

    // Without a finalizer, only a deletion that adds one stores anything.
    round["metadata"]["finalizers"] = json!([]);
    cluster.feed("create", &round).ok();
    in_v3("delete", "round --wait=false --cascade=foreground").fails(reason);
    in_v3("delete", "round").ok();
    change_crd(cluster, json!([{"op": "remove", "path": shape}]));
}

/// Changes the CRD under the running server, and puts it back.
fn no_write_loses_a_field(cluster: &Cluster) {
    let change_crd = |patch| change_crd(cluster, patch);
    let patch = |version: &str, name: &str, spec: Value| {
        let patch = json!({"spec": spec});
        cluster.kubectl(&format!(
            "patch widgets.{version}.shop.example.com {name} --type=merge -p '{patch}'"
        ))
    };
    let read = |version: &str, name: &str| {
        cluster.get(&format!("widgets.{version}.shop.example.com {name}"))
    };
    let refused = |object: &Value, reason: &str| {
        eventually(reason, || {
            cluster
                .feed("create --dry-run=server", object)
                .stderr
                .contains(reason)
        });
        cluster.feed("create", object).fails(reason);
    };
    let color = "/spec/versions/2/schema/openAPIV3Schema/properties/spec/properties/color";
    let red = widget("v3", "red", json!({"image": "app:1", "color": "red"}));
    // The annotations are full, so that even a boolean does not fit.
    let mut full = widget(
        "v3",
        "full",
        json!({"image": "app:1", "replicas": 1, "timeoutSeconds": 1, "enabled": true}),
    );
    full["metadata"]["annotations"] = json!({"own": "x".repeat(256 * 1024 - 10)});
    let (unknown, no_room) = ("could lose spec.color", "would lose spec.enabled");

    change_crd(json!([{"op": "add", "path": color, "value": {"type": "string"}}]));
    refused(&red, unknown);
    refused(&full, no_room);

    // Stored in the version that has both fields, they are safe until they are written back. The
    // project's mutator would take them through v2, so it is taken away for now.
    let store = |index: usize| {
        let guard = json!([{"op": "replace", "path": "/spec/matchConstraints/resourceRules/0/apiVersions", "value": [VERSIONS[index]]}]);
        cluster.kubectl(&format!("patch validatingadmissionpolicy widgets-whole-widgets.shop.example.com --type=json -p '{guard}'")).ok();
        change_crd(Value::from_iter((0..3).map(|other| {
            json!({"op": "replace", "path": format!("/spec/versions/{other}/storage"), "value": other == index})
        })));
    };
    cluster
        .kubectl("delete mutatingwebhookconfigurations --all")
        .ok();
    scaling_and_deleting_lose_no_field(cluster);
    store(2);
    for (object, name, field) in [(&red, "red", "color"), (&full, "full", "enabled")] {
        eventually("v3 to be stored", || {
            let created = cluster.feed("create --dry-run=server -o json", object);
            created.status == 0 && created.stdout.contains(&format!("\"{field}\":"))
        });
        cluster
            .feed("apply --server-side --field-manager=new", object)
            .ok();
        assert_eq!(read("v1", name)["spec"]["image"], "app:1");
    }
    assert_eq!(items(&read("v1", "")["items"]).len(), 6);
    patch("v1", "red", json!({"size": 2})).fails(unknown);
    patch("v1", "full", json!({"size": 2})).fails(no_room);
    cluster.feed("replace", read("v1", "full")).fails(no_room);
    assert_eq!(read("v3", "red")["spec"], red["spec"]);
    assert_eq!(read("v3", "full")["spec"], full["spec"]);
    let mut edited = widget("v1", "edited", json!({"image": "app:1"}));
    edited["metadata"]["annotations"] = json!({"kept.kb-rs/spec.enabled": r#"{"spec.enabled":5}"#});
    cluster
        .feed("create", edited)
        .fails("would lose spec.enabled, whose value");

    // Server-side apply takes an object through the version of each of its managers.
    let mut shared = full.clone();
    shared["metadata"] = json!({"name": "managed"});
    cluster
        .feed("apply --server-side --field-manager=new", &shared)
        .ok();
    cluster
        .feed(
            "apply --server-side --field-manager=old",
            widget("v1", "managed", json!({"size": 1})),
        )
        .ok();
    shared["metadata"]["annotations"] = full["metadata"]["annotations"].clone();
    cluster
        .feed("apply --server-side --field-manager=new", &shared)
        .fails("no room to keep spec.enabled");
    let mut updated = read("v3", "managed");
    updated["metadata"]["annotations"] = full["metadata"]["annotations"].clone();
    cluster.feed("replace", updated).ok();
    let updated = read("v3", "managed --show-managed-fields");
    assert_eq!(updated["spec"], full["spec"]);
    assert!(
        items(&updated["metadata"]["managedFields"])
            .iter()
            .any(|it| it["manager"] == "old")
    );

    cluster
        .kubectl("delete widgets.v1.shop.example.com red full managed")
        .ok();
    store(0);
    change_crd(json!([{"op": "remove", "path": color}]));
    let stored = r#"{"status": {"storedVersions": ["v1"]}}"#;
    cluster
        .kubectl(&format!(
            "patch crd widgets.shop.example.com --subresource=status --type=merge -p '{stored}'"
        ))
        .ok();
}

/// The project is put back as it was.
fn the_converter_goes_and_comes_back(cluster: &Cluster, project: &Project) {
    let strategy =
        || cluster.get("crd widgets.shop.example.com")["spec"]["conversion"]["strategy"].take();
    let (mut sources, v2) = (project.tree(), "src/api/shop_example_com_v2_widget.rs");
    sources.retain(|path, _| path.starts_with("src/") && path.ends_with(".rs"));
    project.ok("kb-rs delete webhook --kind Widget --conversion --force");
    cluster.run_in(project, "make deploy").ok();
    assert_eq!(strategy(), "None");

    // v2 has been the stored version, so there is no going back to a release without it.
    project.ok("kb-rs delete webhook --kind Widget --version v2 --force");
    std::fs::remove_file(project.root.join(v2)).unwrap();
    let refused = cluster
        .run_in(project, "kb-rs deploy --image widgets:0")
        .exits(2);
    refused.fails("may be stored as v2, a version that this release lacks");
    assert!(
        !cluster
            .get("deployments -A")
            .to_string()
            .contains("widgets:0")
    );

    sources
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    cluster.run_in(project, "make deploy").ok();
    assert_eq!(strategy(), "Webhook");
}

/// The objects stay stored as v1 throughout, and the versions are put back as they were.
fn the_stored_version_moves_and_the_old_one_is_withdrawn(cluster: &Cluster, project: &Project) {
    let [v1, v2] = ["v1", "v2"].map(|name| format!("src/api/shop_example_com_{name}_widget.rs"));
    let originals = [&v1, &v2].map(|path| (path, project.read(path)));
    project.replace(&v1, "storageversion", "unservedversion");
    project.replace(
        &v2,
        "#[derive(Custom",
        "// +kubebuilder:storageversion\n#[derive(Custom",
    );
    let v3 = "src/api/shop_example_com_v3_widget.rs";
    let scalable = project.read(v3);
    let (start, end) = (
        scalable.find("#[kube(scale").unwrap(),
        scalable.find("#[kube(plural").unwrap(),
    );
    project.write(v3, scalable.replace(&scalable[start..end], ""));
    let scale_guard = || {
        cluster.kubectl("get validatingadmissionpolicy widgets-scale-v3-widgets.shop.example.com")
    };
    scale_guard().ok();
    cluster.run_in(project, "make deploy").ok();
    scale_guard().fails("NotFound");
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
