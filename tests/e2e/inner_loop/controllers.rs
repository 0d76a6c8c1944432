//! The children that `try` derives from workloads are those that the real controllers create.

use kb_rs::model::catalogue::{BUILT_IN, Resource};
use kb_rs::simulate::apiserver::{
    Context, Draw, Form, Lookup, Stop, apply_defaults, before_mutation, child_of, prepare,
    run_plugins,
};
use serde_json::{Value, json};

use crate::support::{Cluster, eventually, items};

struct Fresh;

impl Lookup for Fresh {
    fn get(&self, _: &str, _: &str, _: Option<&str>, _: &str) -> Result<Option<Value>, Stop> {
        Ok(None)
    }

    fn list(&self, _: &str, _: &str, _: Option<&str>) -> Result<Vec<Value>, Stop> {
        Ok(Vec::new())
    }
}

fn resource(object: &Value) -> &'static Resource {
    let is_it = |it: &&Resource| {
        object["apiVersion"] == it.object_api_version && object["kind"] == *it.kind
    };
    BUILT_IN
        .iter()
        .filter(is_it)
        .find(|it| it.subresource.is_none())
        .unwrap()
}

fn admitted(mut object: Value) -> Value {
    let resource = resource(&object);
    let form = Form::built_in(&resource.object_api_version, &resource.object_kind).unwrap();
    let context = Context {
        draw: Draw(2),
        user: &Value::Null,
        custom_has_status: false,
        shares_labels: object["metadata"]["labels"].is_null(),
    };
    assert!(form.decode(&mut object).is_empty());
    apply_defaults(resource, &mut object);
    before_mutation(&mut object, None);
    run_plugins(resource, &mut object, None, &Fresh, context.draw).unwrap();
    prepare(resource, &mut object, None, &context);
    assert!(form.decode(&mut object).is_empty());
    object
}

/// The metadata and spec, with a placeholder wherever a drawn value occurs.
fn without_drawn(object: &Value) -> Value {
    let mut metadata = object["metadata"].clone();
    let mut drawn = vec![
        metadata["uid"].clone(),
        metadata["labels"]["pod-template-hash"].clone(),
        metadata["labels"]["controller-revision-hash"].clone(),
        metadata["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"].clone(),
    ];
    let volumes = items(&object["spec"]["volumes"]).iter();
    drawn.extend(
        volumes
            .filter(|it| it["projected"].is_object())
            .map(|it| it["name"].clone()),
    );
    let terms = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";
    let node = format!("{terms}/nodeSelectorTerms/0/matchFields/0/values/0");
    drawn.extend(object.pointer(&node).cloned());
    let name = metadata["name"].as_str().unwrap();
    if object["kind"] == "Job" {
        drawn.push(name.rsplit('-').next().into());
    } else if metadata["generateName"].is_string() && !name.ends_with("-3") {
        metadata["name"] = name[..name.len() - 5].into();
    }
    let fields = metadata.as_object_mut().unwrap();
    fields.retain(|key, _| !["creationTimestamp", "resourceVersion"].contains(&key.as_str()));
    let mut text = json!({"metadata": metadata, "spec": object["spec"]}).to_string();
    // Kubernetes 1.33 writes this in a template's metadata.
    text = text.replace(r#""creationTimestamp":null,"#, "");
    for value in drawn.iter().filter_map(Value::as_str) {
        text = text.replace(value, "DRAWN");
    }
    serde_json::from_str(&text).unwrap()
}

fn workloads() -> Vec<Value> {
    let workload = |api_version: &str, kind: &str, name: &str, mut spec: Value| {
        let labels = json!({"app": name});
        spec["template"] = json!({
            "metadata": {"labels": labels, "annotations": {"of": "template"}},
            "spec": {
                "containers": [{"name": "app", "image": "app:1"}],
                "volumes": [{"name": "scratch"}, {"name": "data"}],
                "hostNetwork": true,
                "tolerations": [
                    {"key": "node.kubernetes.io/not-ready", "operator": "Exists"},
                    {
                        "key": "node.kubernetes.io/unreachable", "operator": "Exists",
                        "effect": "NoExecute", "tolerationSeconds": 5,
                    },
                ],
            },
        });
        match api_version {
            "apps/v1" => spec["selector"] = json!({"matchLabels": labels}),
            "batch/v1" => spec["template"]["spec"]["restartPolicy"] = "Never".into(),
            _ => {}
        }
        if kind == "CronJob" {
            spec = json!({"schedule": "@yearly", "jobTemplate": {"spec": spec}});
        }
        let metadata = json!({"name": name, "annotations": {"of": "workload"}});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let stateful =
        json!({"serviceName": "peers", "ordinals": {"start": 3}, "volumeClaimTemplates": [claim]});
    let indexed = json!({"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 1});
    vec![
        workload(
            "apps/v1",
            "Deployment",
            "web",
            json!({"replicas": 5, "minReadySeconds": 2}),
        ),
        workload("apps/v1", "ReplicaSet", "set", json!({})),
        workload("apps/v1", "StatefulSet", "store", stateful),
        workload("apps/v1", "DaemonSet", "agent", json!({})),
        workload("v1", "ReplicationController", "legacy", json!({})),
        workload("batch/v1", "Job", "once", json!({})),
        workload("batch/v1", "Job", "indexed", indexed),
        workload("batch/v1", "CronJob", "yearly", json!({})),
    ]
}

#[test]
fn children_are_those_of_the_real_controllers() {
    let cluster = Cluster::start();
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-one"}});
    cluster.feed("create", node).ok();
    let workloads = workloads();
    cluster.feed("create", super::list(&workloads)).ok();
    // A missed run starts at once.
    let missed = r#"'{"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}'"#;
    cluster
        .kubectl(&format!(
            "patch cronjob yearly --subresource status --type merge -p {missed}"
        ))
        .ok();
    let _controllers = cluster.run_controllers(
        "serviceaccount,deployment,replicaset,statefulset,daemonset,replicationcontroller,job,cronjob \
         --use-service-account-credentials",
    );

    for workload in workloads {
        let (kind, name) = (&resource(&workload).plural, &workload["metadata"]["name"]);
        let stored = cluster.get(&format!("{kind} {name}"));
        let child = child_of(resource(&stored), &stored, Draw(1)).unwrap();
        let mut real = None;
        eventually(&format!("the child of {name}"), || {
            let candidates = cluster.get(&resource(&child.object).plural);
            let is_owned = |it: &&Value| {
                it["metadata"]["ownerReferences"][0]["uid"] == stored["metadata"]["uid"]
            };
            real = items(&candidates["items"]).iter().find(is_owned).cloned();
            real.is_some()
        });
        assert_eq!(
            without_drawn(&admitted(child.object)),
            without_drawn(&real.unwrap())
        );
        // The controller manager creates the account of each controller that it runs.
        cluster.get(&format!(
            "serviceaccount -n kube-system {}",
            child.service_account
        ));
    }
}
