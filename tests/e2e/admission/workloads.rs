//! Handlers over Pod templates, with the real controllers, on workloads older than the webhook.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, deployment, eventually, items, pod};

fn count(cluster: &Cluster, path: &str, app: &str) -> usize {
    items(
        &cluster
            .api()
            .get(&format!("{path}?labelSelector=app%3D{app}"))
            .unwrap()["items"],
    )
    .len()
}

const PODS: &str = "/api/v1/namespaces/default/pods";
const REPLICA_SETS: &str = "/apis/apps/v1/namespaces/default/replicasets";

fn job(name: &str, image: &str) -> Value {
    let mut spec = pod(name, image)["spec"].take();
    spec["restartPolicy"] = "Never".into();
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"metadata": {"labels": {"app": name}}, "spec": spec}}})
}

#[test]
fn one_rule_covers_every_workload_and_disturbs_none() {
    needs_cluster!();
    needs!("kube-controller-manager");
    let project = Project::example("image-policy");
    project.ok("cargo fmt --check");
    project.ok("make test");
    project.ok("kb-rs create webhook --workloads --name mark --defaulting");
    project.write_rule(
        "mutate_workloads_mark",
        r#"template.spec.get_or_insert_default().hostname = Some("marked".into());"#,
    );
    // Unlike the example's, this rule spares nothing itself, and reads `containers` alone.
    project.ok("kb-rs create webhook --workloads --name strict --programmatic-validation");
    project.write_rule("validate_workloads_strict", r#"if template.spec.iter().flat_map(|spec| &spec.containers).any(|container| container.image.as_deref() == Some("banned:1")) { return Err(deny("banned image")); }"#);

    let cluster = Cluster::start();
    let _controllers = cluster.run_controllers("deployment,replicaset,job,garbagecollector");
    for workload in [
        deployment("old", "app:1"),
        deployment("bad", "banned:1"),
        job("batch", "app:1"),
        pod("lone", "app:1"),
    ] {
        cluster.feed("create", workload).ok();
    }
    cluster.kubectl("scale deployment bad --replicas=3").ok();
    eventually("the old workloads' Pods", || {
        [("old", 1), ("bad", 3), ("batch", 1)]
            .iter()
            .all(|(app, pods)| count(&cluster, PODS, app) == *pods)
    });
    cluster.install(&project);

    cluster
        .feed("apply", deployment("new", "app:latest"))
        .fails("spec.template.spec.containers[0].image");
    let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "new"}, "spec": {"schedule": "@daily", "jobTemplate": {"spec": job("new", "app")["spec"]}}});
    cluster
        .feed("apply", cron_job)
        .fails("spec.jobTemplate.spec.template.spec.containers[0].image");
    cluster
        .feed("apply", pod("new", "app"))
        .fails("pin app to a version");
    cluster
        .kubectl("debug lone --profile=general --image=busybox:latest")
        .fails("spec.ephemeralContainers[0].image");
    cluster
        .kubectl("debug lone --profile=general --image=banned:1")
        .fails("banned image");

    // A workload that breaks the rule can still be wound down.
    cluster
        .kubectl("patch deployment bad -p '{\"spec\": {\"replicas\": 0}}'")
        .ok();
    eventually("the bad Pods to go", || count(&cluster, PODS, "bad") == 0);

    // The mutator starts no rollout, and does not fight the Deployment controller.
    cluster.kubectl("label deployment old touched=yes").ok();
    cluster.kubectl("scale deployment old --replicas=3").ok();
    eventually("the old Deployment to grow", || {
        count(&cluster, PODS, "old") == 3
    });
    assert_eq!(
        (
            count(&cluster, REPLICA_SETS, "old"),
            &cluster.get("deployment old")["spec"]["template"]["spec"]["hostname"]
        ),
        (1, &Value::Null)
    );
    cluster.kubectl("set image deployment old app=app:2").ok();
    eventually("the user's own rollout", || {
        count(&cluster, PODS, "old") == 4
    });
    assert_eq!(
        (
            count(&cluster, REPLICA_SETS, "old"),
            &cluster.get("deployment old")["spec"]["template"]["spec"]["hostname"]
        ),
        (2, &json!("marked"))
    );

    // Immutable templates are left alone, so these updates, and the removal of finalizers, succeed.
    cluster.kubectl("label pod/lone job/batch touched=yes").ok();
    cluster
        .kubectl("delete job batch --cascade=foreground --timeout=100s")
        .ok();
}
