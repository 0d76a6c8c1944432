//! Handlers over Pod templates, with the real controllers, on workloads older than the webhook.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, deployment, eventually, find, items, pod};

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
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"template": {"metadata": {"labels": {"app": name}}, "spec": spec}},
    })
}

/// A workload of an `apps/v1` kind, or a ReplicationController.
fn workload(kind: &str, name: &str, image: &str) -> Value {
    let mut workload = deployment(name, image);
    workload["kind"] = kind.into();
    if kind == "ReplicationController" {
        workload["apiVersion"] = "v1".into();
        workload["spec"]["selector"] = json!({"app": name});
    }
    workload
}

fn cron_job(name: &str, image: &str, schedule: &str) -> Value {
    json!({
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name},
        "spec": {"schedule": schedule, "jobTemplate": {"spec": job(name, image)["spec"]}},
    })
}

/// The example, whose markers do not name `pods/resize`, with more webhooks.
fn project() -> Project {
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
    project.ok("kb-rs create webhook --kind Pod --name inject --defaulting");
    project.write_rule("mutate_core_v1_pod_inject", r#"if pod.labels().contains_key("inject") { pod.spec.get_or_insert_default().containers.push(k8s_openapi::api::core::v1::Container { name: "proxy".into(), image: Some("proxy:latest".into()), ..Default::default() }); }"#);
    project.ok("kb-rs create webhook --workloads --name memory --programmatic-validation");
    project.write_rule("validate_workloads_memory", r#"if all_containers(template).any(|(_, it)| it.resources.iter().flat_map(|it| &it.limits).any(|it| it.get("memory").is_some_and(|it| it.0 == "1Gi"))) { return Err(deny("too much memory")); }"#);
    // As the last release wrote it.
    project.replace(
        "src/webhooks/validate_workloads_memory.rs",
        ";pods/resize",
        "",
    );
    project.ok("kb-rs generate");
    project
}

#[test]
fn workloads_validators_disturb_nothing_old_and_let_nothing_new_by() {
    needs_cluster!();
    needs!("kube-controller-manager");
    let project = project();
    try_shows_the_pods_of_an_old_violation_as_allowed(&project);
    one_rule_covers_every_workload_and_disturbs_none(&project);
    controllers_replace_pods_that_predate_the_rule(&project);
}

fn try_shows_the_pods_of_an_old_violation_as_allowed(project: &Project) {
    let versions = |kind| {
        let (old, pointer) = match kind {
            "CronJob" => (
                cron_job("web", "app:latest", "@daily"),
                "/spec/jobTemplate/spec/template/spec",
            ),
            _ => (workload(kind, "web", "app:latest"), "/spec/template/spec"),
        };
        let mut new = old.clone();
        new.pointer_mut(pointer).unwrap()["containers"][0]["args"] = json!(["--new"]);
        (old, new)
    };
    let (old, new): (Vec<_>, Vec<_>) = ["Deployment", "StatefulSet", "DaemonSet", "CronJob"]
        .map(versions)
        .into_iter()
        .unzip();
    for (file, objects) in [("old.json", old), ("new.json", new)] {
        project.write(
            file,
            json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        );
    }
    let report = project.ok("kb-rs try -f new.json --old old.json");
    let is_allowed_pod = |line: &&str| line.contains("its Pod: allowed");
    assert_eq!(report.lines().filter(is_allowed_pod).count(), 4, "{report}");
}

fn controllers_replace_pods_that_predate_the_rule(project: &Project) {
    let cluster = Cluster::start();
    let _controllers = cluster.run_controllers(
        "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob",
    );
    let defaults = json!({"type": "Container", "default": {"memory": "64Mi"}});
    let mut partitioned = workload("StatefulSet", "partitioned", "app:latest");
    partitioned["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": 1}});
    // The Node never becomes ready.
    let mut agent = workload("DaemonSet", "agent", "app:latest");
    agent["spec"]["template"]["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    let mut suspended = job("job", "app:latest");
    suspended["spec"]["suspend"] = true.into();
    // It will have missed a run, and so starts one as soon as it is resumed.
    let mut cron = cron_job("cron", "app:latest", "@yearly");
    cron["spec"]["suspend"] = true.into();
    for object in [
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}),
        json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": {"limits": [defaults]}}),
        deployment("web", "app:latest"),
        workload("ReplicationController", "legacy", "app:latest"),
        workload("StatefulSet", "store", "app:latest"),
        agent,
        partitioned,
        suspended,
        cron,
    ] {
        cluster.feed("create", object).ok();
    }
    let running = ["web", "legacy", "store", "agent", "partitioned"];
    let wait_for = |apps: &[&str]| {
        for app in apps {
            eventually(&format!("a Pod of {app}"), || {
                count(&cluster, PODS, app) > 0
            });
        }
    };
    wait_for(&running);
    cluster.install(project);

    // Only a ControllerRevision still has the template of this StatefulSet's Pod.
    cluster
        .kubectl("set image statefulset partitioned app=app:2")
        .ok();
    eventually("a second revision", || {
        let status = &cluster.get("statefulset partitioned")["status"];
        status["currentRevision"] != status["updateRevision"]
    });
    cluster.kubectl("delete pods --all --force").ok();
    cluster.kubectl(r#"patch cronjob cron --subresource status -p '{"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}'"#).ok();
    cluster
        .kubectl(r#"patch job/job cronjob/cron -p '{"spec": {"suspend": false}}'"#)
        .ok();
    wait_for(&running);
    wait_for(&["job", "cron"]);
    let replaced = cluster.get("pod partitioned-0");
    let container = &replaced["spec"]["containers"][0];
    assert_eq!(container["image"], "app:latest");
    assert_eq!(container["resources"]["limits"]["memory"], "64Mi");
    assert_eq!(items(&replaced["spec"]["volumes"]).len(), 1, "the token");

    cluster.kubectl("rollout restart deployment web").ok();
    eventually("the next ReplicaSet's Pod", || {
        count(&cluster, PODS, "web") == 2
    });

    // A user gains nothing by naming a real owner, or by writing a revision for one.
    for kind in ["pods", "replicasets", "controllerrevisions"] {
        let app = if kind == "controllerrevisions" {
            "store"
        } else {
            "web"
        };
        let mut copy = cluster.get(&format!("{kind} -l app={app}"))["items"][0].take();
        assert!(copy["metadata"]["ownerReferences"][0]["uid"].is_string());
        copy["metadata"]["name"] = "forged".into();
        copy["metadata"]["resourceVersion"] = Value::Null;
        cluster.feed("create", copy).fails("pin app:latest");
    }

    // What a Pod mutator adds is new.
    cluster.kubectl(r#"patch deployment web -p '{"spec": {"template": {"metadata": {"labels": {"inject": "yes"}}}}}'"#).ok();
    cluster.kubectl(r#"patch deployment web -p '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 5}}}}'"#).ok();
    let mut refusal = String::new();
    eventually("the Pod with a proxy to be refused", || {
        refusal =
            cluster.get("replicasets -l inject")["items"][0]["status"]["conditions"].to_string();
        refusal.contains("pin proxy:latest")
    });
    assert!(!refusal.contains("pin app:latest"), "{refusal}");

    let resize = |memory: &str| {
        let container = json!({"name": "app", "resources": {"limits": {"memory": memory}}});
        let patch = json!({"spec": {"containers": [container]}});
        cluster.kubectl(&format!(
            "patch pod store-0 --subresource resize -p '{patch}'"
        ))
    };
    resize("1Gi").fails("too much memory");
    resize("128Mi").ok();
}

#[test]
fn the_server_may_read_only_the_owners_that_it_needs() {
    let project = Project::init("hooks", "");
    let granted = || {
        let objects = project.kustomize("config/default");
        find(&objects, "ClusterRole", "manager-role")["rules"].clone()
    };
    project.ok("kb-rs create webhook --workloads --name mark --defaulting");
    let get = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["get"]});
    // An exception for a Deployment or a CronJob reaches its Pods through these.
    let for_exceptions = json!([
        get("apps", &["deployments", "replicasets"]),
        get("batch", &["cronjobs", "jobs"])
    ]);
    assert_eq!(granted(), for_exceptions);

    project.ok("kb-rs create webhook --workloads --name images --programmatic-validation");
    assert_eq!(
        granted(),
        json!([
            get("", &["replicationcontrollers"]),
            get(
                "apps",
                &[
                    "controllerrevisions",
                    "daemonsets",
                    "deployments",
                    "replicasets",
                    "statefulsets"
                ]
            ),
            get("batch", &["cronjobs", "jobs"]),
        ])
    );

    let file = "src/webhooks/validate_workloads_images.rs";
    project.replace(file, "daemonsets;", "");
    project.ok("kb-rs generate");
    assert_eq!(
        granted()[1],
        get(
            "apps",
            &[
                "controllerrevisions",
                "deployments",
                "replicasets",
                "statefulsets"
            ]
        )
    );
    assert!(
        !project
            .read("src/webhooks/mod.rs")
            .contains("\"DaemonSet\"")
    );

    // This selects the Pods of a Deployment that has no labels itself.
    project.replace(
        file,
        "// +kb-rs:workloads",
        "// +kb-rs:workloads\n// +kb-rs:objectSelector=\"team\"",
    );
    project.ok("kb-rs generate");
    assert_eq!(granted(), for_exceptions);
    assert!(
        !project
            .read("src/webhooks/mod.rs")
            .contains("trusting_owners")
    );
}

fn one_rule_covers_every_workload_and_disturbs_none(project: &Project) {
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
    cluster.install(project);

    cluster
        .feed("apply", deployment("new", "app:latest"))
        .fails("spec.template.spec.containers[0].image");
    cluster
        .feed("apply", cron_job("new", "app", "@daily"))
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
