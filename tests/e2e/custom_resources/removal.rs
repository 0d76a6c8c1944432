//! Removing the webhook deletes no custom resource, not even one in the project's own namespace.

use crate::support::{Cluster, Project, eventually, items};

const SAMPLE: &str = "config/samples/shop_example_com_v1_widget.yaml";
const DELETE: &str = "kubectl delete --ignore-not-found -k";

#[test]
fn a_namespace_that_holds_custom_resources_is_kept() {
    needs_cluster!();
    needs!("kube-controller-manager");
    let project = Project::init("guarded", "");
    project.share_builds();
    project.ok("kb-rs create api --group shop --kind Region --namespaced=false --make=false");
    project.ok("kb-rs create api --group shop --kind Widget");
    snapshot!("namespace_guards", project.read("config/crd/guards.yaml"));
    project.write(
        "overlay/kustomization.yaml",
        "resources: [../config/default]\nnamespace: platform\nnamePrefix: blue-\n",
    );
    let cluster = Cluster::start();
    let _emptying_namespaces = cluster.run_controllers("namespace");
    let run = |line: &str| cluster.run_in(&project, line);
    let widgets = || items(&cluster.get("widgets --all-namespaces")["items"]).len();
    let policies = || items(&cluster.get("validatingadmissionpolicies")["items"]).len();
    // There is no image, and a deploy that fails must not leave the CRDs unguarded.
    run("env ROLLOUT_TIMEOUT=1s make deploy").fails("timed out");
    cluster.wait_for_crds();
    run(&format!("kubectl create -f {SAMPLE}")).ok();

    for (config, namespace) in [
        ("config/default", "guarded-system"),
        ("overlay", "platform"),
    ] {
        run(&format!("kubectl apply -k {config}")).ok();
        run(&format!("kubectl create -n {namespace} -f {SAMPLE}")).ok();
        let reason = "a namespace is not deleted while it holds the Widget sample";
        eventually("the policy to see the Widget", || {
            let attempt = run(&format!(
                "kubectl delete namespace {namespace} --dry-run=server"
            ));
            attempt.stderr.contains(reason)
        });
        // All else goes, and the guard outlasts that too.
        run(&format!("{DELETE} {config}")).fails(reason);
        assert!(items(&cluster.get("deployments --all-namespaces")["items"]).is_empty());
        run(&format!("make undeploy CONFIG={config}")).ok();
        run(&format!("{DELETE} {config}")).fails(reason);
    }
    assert_eq!(widgets(), 3);

    // A Widget elsewhere holds nothing up.
    run("kubectl delete widget sample -n guarded-system").ok();
    eventually("the empty namespace to go", || {
        run(&format!("{DELETE} config/default")).status == 0
    });
    run("kubectl get namespace guarded-system").fails("NotFound");
    assert_eq!(widgets(), 2);

    run("kubectl label namespace platform kb-rs-guarded-").ok();
    run("kubectl delete namespace platform").ok();
    assert_eq!((widgets(), policies()), (1, 1));

    project.replace(
        "overlay/kustomization.yaml",
        "default]",
        "default, ../config/crd]",
    );
    run("make install CONFIG=overlay").ok();
    assert_eq!(policies(), 2);
    run("make uninstall").ok();
    assert_eq!(policies(), 0);
}

#[test]
fn the_advice_of_a_guard_works_with_the_converter_gone() {
    needs_cluster!();
    needs!("kube-controller-manager");
    let project = Project::init("stranded", "");
    project.share_builds();
    project.ok("kb-rs create api --group shop --kind Widget --make=false");
    project.ok("kb-rs create api --group shop --kind Widget --version v2 --make=false");
    project.ok("kb-rs create webhook --kind Widget --version v2 --conversion --spoke v1");
    project.ok("kb-rs generate");
    let cluster = Cluster::start();
    let _emptying_namespaces = cluster.run_controllers("namespace");
    let run = |line: &str| cluster.run_in(&project, line);
    run("env ROLLOUT_TIMEOUT=1s make deploy").fails("timed out");
    cluster.wait_for_crds();
    for namespace in ["default", "stranded-system"] {
        run(&format!("kubectl create -n {namespace} -f {SAMPLE}")).ok();
    }
    let advice = "kubectl delete widgets.v1.shop.example.com --all -n stranded-system";
    eventually("the policy to see the Widget", || {
        let attempt = run("kubectl delete namespace stranded-system --dry-run=server");
        attempt.stderr.contains(advice)
    });
    run(&format!("{DELETE} config/default")).fails(advice);
    run("kubectl get widgets.v2.shop.example.com").fails("conversion webhook");

    run(advice).ok();
    eventually("the empty namespace to go", || {
        run(&format!("{DELETE} config/default --timeout=60s")).status == 0
    });
    run("kubectl get namespace stranded-system").fails("NotFound");
    run("kubectl get widgets.v1.shop.example.com sample").ok();
}
