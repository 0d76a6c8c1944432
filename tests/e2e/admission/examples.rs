//! The examples. `image-policy` is tested with workloads, and `widgets` with conversion.

use serde_json::json;

use crate::support::{Cluster, Project, pod};

fn installed(name: &str, before: impl FnOnce(&Cluster)) -> Cluster {
    let project = Project::example(name);
    project.assert_clean();
    let cluster = Cluster::start();
    before(&cluster);
    cluster.install(&project);
    cluster
}

#[test]
fn the_sidecar_injector() {
    needs_cluster!();
    let mut chosen = pod("chosen", "app:1");
    chosen["metadata"]["labels"] = json!({"example.com/inject": "on"});
    let mut older = chosen.clone();
    older["metadata"]["name"] = "older".into();
    older["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let cluster = installed("sidecar-injector", |cluster| {
        drop(cluster.feed("create", &older).ok())
    });

    cluster.feed("create", &chosen).ok();
    cluster.feed("create", pod("plain", "app:1")).ok();
    assert_eq!(
        cluster.get("pod chosen")["spec"]["initContainers"][0]["name"],
        "log-shipper"
    );
    assert_eq!(cluster.get("pod plain")["spec"].get("initContainers"), None);
    cluster
        .kubectl("patch pod older --type=merge -p '{\"metadata\": {\"finalizers\": null}}'")
        .ok();
}

#[test]
fn the_registry_rewriter() {
    needs_cluster!();
    let cluster = installed("registry-rewriter", |cluster| {
        cluster.kubectl("create namespace shop").ok();
        cluster.kubectl("-n shop create configmap registry-mirrors --from-literal=quay.io=mirror.example.com/quay").ok();
    });
    for (namespace, image) in [
        ("shop", "mirror.example.com/quay/acme/app:1"),
        ("default", "quay.io/acme/app:1"),
    ] {
        cluster
            .feed(
                &format!("-n {namespace} create"),
                pod("web", "quay.io/acme/app:1"),
            )
            .ok();
        assert_eq!(
            cluster.get(&format!("-n {namespace} pod web"))["spec"]["containers"][0]["image"],
            image
        );
    }
    for more in ["list configmaps", "get configmap/other", "get secrets"] {
        cluster.kubectl(&format!("auth can-i {more} --as system:serviceaccount:registry-rewriter-system:registry-rewriter-controller-manager")).fails("no");
    }
}

#[test]
fn the_deletion_guard() {
    needs_cluster!();
    let cluster = installed("deletion-guard", |_| {});
    cluster.kubectl("create namespace shop").ok();
    cluster
        .kubectl("label namespace shop example.com/protected=yes")
        .ok();
    cluster
        .kubectl("delete namespace shop")
        .fails("is protected");
    cluster
        .kubectl("label namespace shop example.com/protected-")
        .fails("may remove");
    let mut stripped = cluster.get("namespace shop");
    stripped["metadata"]["labels"] = json!({});
    for subresource in ["status", "finalize"] {
        cluster
            .feed(
                &format!("replace --raw /api/v1/namespaces/shop/{subresource}"),
                &stripped,
            )
            .fails("may remove");
    }
    cluster.kubectl("label namespace shop example.com/protected- --as keeper --as-group example.com:keepers --as-group system:masters").ok();
    cluster.kubectl("delete namespace shop --wait=false").ok();
}
