//! What a fail-closed webhook that is down must still let through, and what it must not.

use serde_json::json;

use crate::support::{Cluster, Project, pod};

const DOWN: &str = "failed calling webhook";

#[test]
fn exemptions_follow_an_overlay_and_cannot_be_claimed() {
    needs_cluster!();
    let project = Project::init("exempt", "");
    for flags in [
        "--kind Pod",
        "--kind Namespace --defaulting",
        "--kind ClusterRole --programmatic-validation",
        "--kind ConfigMap --programmatic-validation --verbs create",
    ] {
        project.ok(&format!("kb-rs create webhook {flags}"));
    }
    let guard = "src/webhooks/validate_core_v1_configmap.rs";
    let marker = project.marker(guard);
    let condition = "// +kb-rs:matchCondition:name=dollars,expression=`request.name != '$$(EXEMPT_OWN_NAMESPACE)'`";
    project.replace(
        guard,
        &marker,
        &format!(
            "{marker}\n{}\n{condition}",
            marker.replace("verbs=create", "verbs=delete")
        ),
    );
    project.ok("kb-rs generate");
    project.write(
        "overlay/kustomization.yaml",
        "resources: [../config/default]\nnamespace: platform\nnamePrefix: blue-\n",
    );

    let cluster = Cluster::start();
    cluster.run_in(&project, "kubectl apply -k overlay").ok();
    cluster.api().wait_for_admission().unwrap();
    assert_eq!(
        cluster
            .registered()
            .iter()
            .find_map(|webhook| webhook["matchConditions"]
                .get(0)
                .filter(|condition| condition["name"] == "dollars"))
            .unwrap()["expression"],
        "request.name != '$$(EXEMPT_OWN_NAMESPACE)'"
    );

    for namespace in ["platform", "kube-system"] {
        cluster
            .feed(&format!("create -n {namespace}"), pod("web", "app:1"))
            .ok();
        cluster
            .kubectl(&format!("label namespace {namespace} a=b"))
            .ok();
        cluster
            .kubectl(&format!("-n {namespace} create configmap kept"))
            .ok();
        // The rule for DELETE alone has no exemption, though it shares its webhook.
        cluster
            .kubectl(&format!("-n {namespace} delete configmap kept"))
            .fails(DOWN);
    }
    cluster
        .feed("create -n default", pod("web", "app:1"))
        .fails(DOWN);
    cluster.kubectl("create configmap other").fails(DOWN);
    cluster
        .kubectl("label clusterrole blue-exempt-ca-injector a=b")
        .ok();

    // Neither the names from before the overlay, nor a label, gives an exemption.
    cluster
        .kubectl("create namespace exempt-system")
        .fails(DOWN);
    cluster
        .kubectl("create clusterrole exempt-ca-injector --verb=get --resource=pods")
        .fails(DOWN);
    let claim = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {
            "generateName": "liar-",
            "labels": {"kubernetes.io/metadata.name": "kube-system"},
        },
    });
    cluster.feed("create", &claim).fails(DOWN);

    // A validator's selector is safe, because by then the API server has put the label right.
    project.ok("kb-rs delete webhook --kind Namespace");
    project.ok("kb-rs create webhook --kind Namespace --programmatic-validation");
    cluster.run_in(&project, "kubectl apply -k overlay").ok();
    cluster.api().wait_for_admission().unwrap();
    cluster
        .feed("create", &claim)
        .fails("failed calling webhook \"validate--v1-namespace");
    assert!(
        cluster
            .registered()
            .iter()
            .all(|webhook| webhook["name"] != "mutate--v1-namespace.exempt.example.com")
    );
}
