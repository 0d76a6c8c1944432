//! Each way to install gives working webhooks, with nobody supplying a certificate.

use std::collections::BTreeMap;

use super::{OVERLAY, assert_enforced, with_webhooks};
use crate::support::{Cluster, Project, assert_contains, documents, eventually, find, items};

#[track_caller]
fn assert_enforced_by(cluster: &Cluster, service: &str) {
    cluster.wait_for_webhooks(2);
    assert_eq!(
        cluster.registered()[0]["clientConfig"]["service"]["name"],
        service
    );
    assert_enforced(cluster);
}

#[track_caller]
fn assert_removed(cluster: &Cluster) {
    assert!(cluster.registered().is_empty());
    eventually("the replicas to end", || cluster.node().replicas.is_empty());
}

#[test]
fn by_kustomize_an_overlay_helm_and_make() {
    needs_cluster!();
    needs!("helm");
    let project = with_webhooks("installs", "--helm");
    let cluster = Cluster::start();
    cluster.load_image(&project, "latest");

    cluster
        .kubectl("create namespace installs-system --save-config")
        .ok();
    cluster
        .kubectl("label namespace installs-system pod-security.kubernetes.io/enforce=restricted")
        .ok();
    cluster
        .run_in(&project, "kubectl apply -k config/default")
        .ok();
    assert_enforced_by(&cluster, "installs-webhook-service");
    let removal = cluster.run_in(&project, "make undeploy").ok();
    assert!(
        removal.find("webhookconfiguration").unwrap() < removal.find("deployment.apps").unwrap(),
        "{removal}"
    );
    assert_removed(&cluster);
    assert_eq!(
        cluster.get("namespace installs-system")["status"]["phase"],
        "Active"
    );

    let labelled =
        format!("{OVERLAY}labels: [{{pairs: {{app.kubernetes.io/component: webhook}}}}]\n");
    project.write("overlay/kustomization.yaml", labelled);
    let state = project.read("src/state.rs");
    let grants = ["", ",namespace=default", ",roleName=extra"].map(|place| {
        format!("// +kubebuilder:rbac:groups=core,resources=secrets,verbs=list{place}\n")
    });
    project.write("src/state.rs", state.clone() + &grants.concat());
    cluster
        .run_in(&project, "make deploy CONFIG=overlay")
        .fails("belongs in default");
    project.write(
        "overlay/namespaces.yaml",
        project.read("config/default/namespaces.yaml"),
    );
    project.replace(
        "overlay/kustomization.yaml",
        "labels:",
        "transformers: [namespaces.yaml]\nlabels:",
    );
    let steps = cluster.run_in(&project, "make deploy CONFIG=overlay").ok();
    let position = |step: &str| {
        steps
            .find(step)
            .unwrap_or_else(|| panic!("{step} in {steps}"))
    };
    assert!(position("successfully rolled out") < position("webhookconfiguration"));
    assert_enforced_by(&cluster, "blue-installs-webhook-service");
    let may_list_secrets = "auth can-i list secrets --as system:serviceaccount:platform:blue-installs-controller-manager";
    cluster.kubectl(may_list_secrets).ok();
    project.write("src/state.rs", state);
    cluster.run_in(&project, "make deploy CONFIG=overlay").ok();
    eventually("the roles to be revoked", || {
        cluster.kubectl(may_list_secrets).stdout == "no\n"
    });
    let bindings = cluster.get("rolebindings,clusterrolebindings -A -l kb-rs-source");
    assert_eq!(items(&bindings["items"]).len(), 1);
    shares_its_namespace(&cluster);
    cluster
        .run_in(&project, "make undeploy CONFIG=overlay")
        .ok();
    assert_removed(&cluster);
    assert_eq!(
        cluster.get("namespace platform")["status"]["phase"],
        "Active"
    );

    cluster
        .run_in(
            &project,
            "helm install green charts/installs --namespace elsewhere --create-namespace",
        )
        .ok();
    assert_enforced_by(&cluster, "installs-green-webhook-service");
    project.ok("kb-rs delete webhook --kind Pod --name second");
    cluster
        .run_in(
            &project,
            "helm upgrade green charts/installs --namespace elsewhere",
        )
        .ok();
    assert_enforced_by(&cluster, "installs-green-webhook-service");
    assert_eq!(cluster.registered().len(), 3);
    let status = cluster.run_in(&project, "kb-rs status").ok();
    assert_contains(&status, "2 of 2 are ready in elsewhere/");
    cluster
        .run_in(&project, "helm uninstall green --namespace elsewhere")
        .ok();
    assert_removed(&cluster);

    with_a_provided_certificate(&cluster, &project);
}

fn shares_its_namespace(cluster: &Cluster) {
    let neighbour = Project::init("neighbour", "");
    neighbour.write("overlay/kustomization.yaml", OVERLAY);
    let objects = || {
        items(&cluster.get("-n platform deployments,services,secrets,serviceaccounts,roles,pdb -l app.kubernetes.io/name")["items"]).len()
    };
    let before = objects();
    let applied = cluster.run_in(&neighbour, "kubectl apply -k overlay").ok();
    assert!(
        applied
            .lines()
            .all(|line| line.ends_with(" created") || line.starts_with("namespace/")),
        "{applied}"
    );
    assert_eq!(objects(), 2 * before);
    let reason = "this namespace is kept, because it may hold more than";
    cluster.api().wait_for_admission().unwrap();
    // The second time, only the other project's policy is left.
    for _ in 0..2 {
        let removal = "kubectl delete --ignore-not-found -k overlay";
        cluster.run_in(&neighbour, removal).fails(reason);
    }
    assert_eq!(
        cluster.get("namespace platform")["status"]["phase"],
        "Active"
    );
    assert_eq!(objects(), before);
}

fn with_a_provided_certificate(cluster: &Cluster, project: &Project) {
    project.ok("kb-rs edit --certs provided");
    let issued = rcgen::generate_simple_self_signed([
        "installs-webhook-service.installs-system.svc".to_owned(),
    ])
    .unwrap();
    project.write("tls.crt", issued.cert.pem());
    project.write("tls.key", issued.signing_key.serialize_pem());
    cluster.run_in(project, "kubectl -n installs-system create secret tls installs-webhook-server-cert --cert tls.crt --key tls.key").ok();
    cluster
        .run_in(project, "make deploy")
        .fails("set CA_BUNDLE");
    cluster
        .run_in(project, "make deploy CA_BUNDLE=tls.key")
        .fails("holds a private key");
    cluster
        .run_in(project, "make deploy CA_BUNDLE=tls.crt 'IMG=x\"}]; y'")
        .fails("not an image reference");
    cluster
        .run_in(project, "make deploy CA_BUNDLE=tls.crt")
        .ok();
    assert_enforced_by(cluster, "installs-webhook-service");
    project.ok("make build-installer CA_BUNDLE=tls.crt IMG=example.com:5000/hooks:1");
    assert_contains(
        &project.read("dist/install.yaml"),
        "image: example.com:5000/hooks:1\n",
    );
}

#[test]
fn the_image_goes_to_the_server_and_only_when_it_is_given() {
    needs!("kubectl");
    let project = Project::init("hooks", "");
    let overlay = "resources: [../config/default]
images: [{name: hooks, newName: example.com/hooks, newTag: '7'}]
patches:
- target: {kind: Deployment}
  patch: |
    - {op: replace, path: /metadata/name, value: renamed}
    - {op: replace, path: /spec/template/spec/containers/0/name, value: server}
    - {op: add, path: /spec/template/spec/containers/0, value: {name: proxy, image: envoy}}
";
    project.write("overlay/kustomization.yaml", overlay);
    for (flag, image) in [("", "example.com/hooks:7"), ("IMG=other:1", "other:1")] {
        project.ok(&format!("make build-installer CONFIG=overlay {flag}"));
        let objects = documents(&project.read("dist/install.yaml"));
        let containers =
            items(&find(&objects, "Deployment", "")["spec"]["template"]["spec"]["containers"]);
        let images: BTreeMap<_, _> = containers
            .iter()
            .map(|each| {
                (
                    each["name"].as_str().unwrap(),
                    each["image"].as_str().unwrap(),
                )
            })
            .collect();
        assert_eq!(images, [("server", image), ("proxy", "envoy")].into());
    }
}
