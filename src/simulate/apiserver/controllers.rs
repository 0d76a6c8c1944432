//! The first object that a workload's controller creates, from Kubernetes' `pkg/controller`.

use serde_json::{Value, json};

use super::Draw;
use super::defaults::TEMPLATE_GENERATION;
use super::draw::{NOW, NOW_IN_MINUTES, cut};
use super::edit::Edit;
use crate::model::catalogue::Resource;

const REVISION_HASH: &str = "controller-revision-hash";

/// What a controller sends to the API server.
pub struct Child {
    /// The manifest, with its `apiVersion`, `kind` and namespace.
    pub object: Value,
    /// The controller's ServiceAccount in `kube-system`.
    pub service_account: &'static str,
}

/// The ServiceAccount in `kube-system` of the controller for a `kind` of workload.
pub fn controller_account(group: &str, kind: &str) -> Option<&'static str> {
    Some(match (group, kind) {
        ("", "ReplicationController") => "replication-controller",
        ("apps", "DaemonSet") => "daemon-set-controller",
        ("apps", "Deployment") => "deployment-controller",
        ("apps", "ReplicaSet") => "replicaset-controller",
        ("apps", "StatefulSet") => "statefulset-controller",
        ("batch", "CronJob") => "cronjob-controller",
        ("batch", "Job") => "job-controller",
        _ => return None,
    })
}

/// The first child of a `stored` workload, also if it has no replicas or is suspended.
pub fn child_of(resource: &Resource, stored: &Value, draw: Draw) -> Option<Child> {
    let service_account = controller_account(&resource.group, &resource.kind)?;
    let mut object = match &*resource.kind {
        _ if resource.subresource.is_some() => return None,
        "ReplicationController" if !stored.has("spec.template") => return None,
        "DaemonSet" => daemon_pod(stored, draw),
        "Deployment" => replica_set(stored, draw),
        "StatefulSet" => stateful_pod(stored, draw),
        "CronJob" => job(stored),
        "Job" => job_pod(stored),
        _ => pod(stored),
    };
    object.copy("metadata.namespace", stored);
    let owner = json!({
        "apiVersion": resource.object_api_version,
        "kind": resource.object_kind,
        "name": name(stored),
        "uid": stored.at("metadata.uid"),
        "controller": true,
        "blockOwnerDeletion": true,
    });
    object.push("metadata.ownerReferences", owner);
    Some(Child {
        object,
        service_account,
    })
}

fn name(object: &Value) -> &str {
    object.text("metadata.name")
}

fn label(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.make("metadata.labels").put(key, value);
}

fn annotate(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.make("metadata.annotations").put(key, value);
}

fn from_template(api_version: &str, kind: &str, template: &Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {}});
    for path in ["metadata.labels", "metadata.annotations", "spec"] {
        object.copy(path, template);
    }
    object
}

fn pod(owner: &Value) -> Value {
    let template = owner.at("spec.template");
    let mut pod = from_template("v1", "Pod", template);
    pod.copy("metadata.finalizers", template);
    pod.set("metadata.generateName", format!("{}-", name(owner)));
    pod
}

fn replica_set(deployment: &Value, draw: Draw) -> Value {
    const HASH: &str = "pod-template-hash";
    let hash = draw.hash();
    let mut set = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet"});
    set.set(
        "metadata.name",
        format!("{}-{hash}", cut(name(deployment), 252 - hash.len())),
    );
    for path in [
        "spec.replicas",
        "spec.minReadySeconds",
        "spec.selector",
        "spec.template",
    ] {
        set.copy(path, deployment);
    }
    set.make("spec.selector.matchLabels")
        .put(HASH, hash.as_str());
    label(set.make("spec.template"), HASH, hash);
    set.set(
        "metadata.labels",
        set.at("spec.template.metadata.labels").clone(),
    );

    set.copy("metadata.annotations", deployment);
    for skipped in [
        "kubectl.kubernetes.io/last-applied-configuration",
        "deployment.kubernetes.io/revision-history",
        "deprecated.deployment.rollback.to",
    ] {
        annotate(&mut set, skipped, Value::Null);
    }
    let replicas = deployment.at("spec.replicas").as_u64().unwrap_or(0);
    let surge = deployment.at("spec.strategy.rollingUpdate.maxSurge");
    let percent = surge
        .text("")
        .trim_end_matches('%')
        .parse::<u32>()
        .unwrap_or(0);
    let surge = surge
        .as_u64()
        .unwrap_or((replicas * u64::from(percent)).div_ceil(100));
    for (key, number) in [
        ("deployment.kubernetes.io/revision", 1),
        ("deployment.kubernetes.io/desired-replicas", replicas),
        ("deployment.kubernetes.io/max-replicas", replicas + surge),
    ] {
        annotate(&mut set, key, number.to_string());
    }
    set
}

fn job(cron_job: &Value) -> Value {
    let mut job = from_template("batch/v1", "Job", cron_job.at("spec.jobTemplate"));
    job.set(
        "metadata.name",
        format!("{}-{NOW_IN_MINUTES}", name(cron_job)),
    );
    annotate(
        &mut job,
        "batch.kubernetes.io/cronjob-scheduled-timestamp",
        NOW,
    );
    job
}

fn job_pod(job: &Value) -> Value {
    const INDEX: &str = "batch.kubernetes.io/job-completion-index";
    const VARIABLE: &str = "JOB_COMPLETION_INDEX";
    let mut pod = pod(job);
    pod.include("metadata.finalizers", "batch.kubernetes.io/job-tracking");
    if job.at("spec.completionMode") != "Indexed" {
        return pod;
    }
    label(&mut pod, INDEX, "0");
    annotate(&mut pod, INDEX, "0");
    if job.has("spec.backoffLimitPerIndex") {
        annotate(&mut pod, "batch.kubernetes.io/job-index-failure-count", "0");
    }
    pod.set(
        "metadata.generateName",
        format!("{}-0-", cut(name(job), 55)),
    );
    pod.set("spec.hostname", format!("{}-0", name(job)));
    pod.each("spec.initContainers|containers.*", |container| {
        if !container
            .list("env")
            .iter()
            .any(|variable| variable["name"] == VARIABLE)
        {
            let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
            container.push("env", json!({"name": VARIABLE, "valueFrom": source}));
        }
    });
    pod
}

fn stateful_pod(set: &Value, draw: Draw) -> Value {
    let ordinal = set.at("spec.ordinals.start").as_u64().unwrap_or(0);
    let pod_name = format!("{}-{ordinal}", name(set));
    let mut pod = pod(set);
    pod.set("metadata.name", pod_name.as_str());
    pod.set("spec.hostname", pod_name.as_str());
    pod.set("spec.subdomain", set.text("spec.serviceName"));
    label(
        &mut pod,
        "statefulset.kubernetes.io/pod-name",
        pod_name.as_str(),
    );
    label(
        &mut pod,
        "apps.kubernetes.io/pod-index",
        ordinal.to_string(),
    );
    label(
        &mut pod,
        REVISION_HASH,
        format!("{}-{}", name(set), draw.hash()),
    );

    let claims: Vec<_> = set
        .list("spec.volumeClaimTemplates")
        .iter()
        .map(name)
        .collect();
    let claimed = claims.iter().map(|claim| {
        json!({"name": claim, "persistentVolumeClaim": {"claimName": format!("{claim}-{pod_name}")}})
    });
    let others = pod
        .list("spec.volumes")
        .iter()
        .filter(|it| !claims.contains(&it.text("name")));
    let volumes: Vec<_> = claimed.chain(others.cloned()).collect();
    pod.set("spec.volumes", volumes);
    pod
}

fn daemon_pod(set: &Value, draw: Draw) -> Value {
    let mut pod = pod(set);
    label(&mut pod, REVISION_HASH, draw.hash());
    let generation = set.at("metadata.annotations")[TEMPLATE_GENERATION].clone();
    label(&mut pod, "pod-template-generation", generation);

    let spec = pod.make("spec");
    let on_host = (spec["hostNetwork"] == true).then_some(("network-unavailable", "NoSchedule"));
    let tolerated = [
        ("not-ready", "NoExecute"),
        ("unreachable", "NoExecute"),
        ("disk-pressure", "NoSchedule"),
        ("memory-pressure", "NoSchedule"),
        ("pid-pressure", "NoSchedule"),
        ("unschedulable", "NoSchedule"),
    ];
    for (taint, effect) in tolerated.into_iter().chain(on_host) {
        let key = format!("node.kubernetes.io/{taint}");
        let toleration = json!({"key": key, "operator": "Exists", "effect": effect});
        let mut is_present = false;
        spec.each("tolerations.*", |own| {
            if ["key", "operator", "effect", "value"]
                .iter()
                .all(|it| own[it] == toleration[it])
            {
                own.unset("tolerationSeconds");
                is_present = true;
            }
        });
        if !is_present {
            spec.push("tolerations", toleration);
        }
    }
    let node = spec["nodeName"]
        .as_str()
        .map_or_else(|| draw.name("node-"), str::to_owned);
    let on_node = json!({"key": "metadata.name", "operator": "In", "values": [node]});
    spec.set(
        "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
        json!([{"matchFields": [on_node]}]),
    );
    pod
}
