//! `try` gives the verdict that a cluster gives, or none.

use std::fs;

use serde_json::{Value, json};

use super::{Manifest, PROJECT, labelled, pod_to, try_objects, try_text, within};
use crate::support::{
    assert_contains, command, deployment, documents, items, namespaced_crd, pod, run,
};

fn ruled(rule: &str, mut object: Value) -> Value {
    object["metadata"]["labels"]["rule"] = rule.into();
    object
}

/// A Deployment of two Pods with these `labels`.
fn deployment_of(labels: Value) -> Value {
    let mut object = deployment("web", "app:1");
    object["spec"]["replicas"] = 2.into();
    json_patch::merge(
        &mut object["spec"]["template"]["metadata"]["labels"],
        &labels,
    );
    object
}

fn route() -> Value {
    json!({
        "apiVersion": "gateway.example.org/v1", "kind": "HTTPRoute", "metadata": {"name": "web"},
        "spec": {"parentRefs": [{"name": "g"}]},
    })
}

fn route_crd() -> Value {
    let fields = |properties| json!({"type": "object", "properties": properties});
    let parent = fields(
        json!({"name": {"type": "string"}, "kind": {"type": "string", "default": "Gateway"}}),
    );
    let schema =
        fields(json!({"spec": fields(json!({"parentRefs": {"type": "array", "items": parent}}))}));
    namespaced_crd(
        "httproutes.gateway.example.org",
        "HTTPRoute",
        json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]),
    )
}

fn ingress(name: &str, host: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name},
        "spec": {"rules": [{"host": host}]},
    })
}

fn findings(flags: &str, objects: &[Value]) -> Vec<Value> {
    let ran = try_objects(&format!("-o json {flags}"), objects);
    assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
    items(&documents(&ran.stdout)[0]["objects"]).to_vec()
}

fn verdicts(flags: &str, objects: &[Value]) -> String {
    let findings = findings(flags, objects);
    Vec::from_iter(findings.iter().map(|it| it["verdict"].as_str().unwrap())).join(" ")
}

#[test]
fn rules_that_rest_on_defaults_get_the_clusters_verdict_from_try_and_dev() {
    needs_cluster!();
    let mut limited = ruled("requests", pod("limited", "app:1"));
    limited["spec"]["containers"][0]["resources"] = json!({"limits": {"cpu": 1}});
    let mut misspelt = pod("misspelt", "app:1");
    misspelt["spec"]["containers"][0]["resource"] = json!({});
    let cases = [
        (
            ruled("replicas", deployment("web", "app:1")),
            Some("too few replicas"),
        ),
        (limited, None),
        (
            ruled("tolerations", pod("plain", "app:1")),
            Some("a toleration other than gpu"),
        ),
        (
            ruled("volumes", pod("bare", "app:1")),
            Some("a volume other than a ConfigMap"),
        ),
        (route(), None),
        (misspelt, Some("unknown field")),
    ];
    let (crd, all) = (
        Manifest::of(&[route_crd()]),
        cases.clone().map(|(object, _)| object),
    );
    let script = tempfile::NamedTempFile::new().unwrap();
    // Not a `List`, which kubectl would check whole before it sends any.
    let objects = all.iter().map(Value::to_string).collect::<String>();
    let lines = format!(
        "kubectl create -f {crd} && kubectl wait --for=condition=Established -f {crd} || exit 3\n\
         echo '{objects}' | kubectl create -f - 2>&1"
    );
    fs::write(&script, lines).unwrap();
    let in_cluster = run(command(&PROJECT, "kb-rs dev -- sh").arg(script.path()), "").exits(1);

    for ((object, refusal), finding) in cases.iter().zip(findings(&format!("--with {crd}"), &all)) {
        assert_eq!(
            finding["verdict"] == "allowed",
            refusal.is_none(),
            "{finding:#}"
        );
        let created = format!("/{} created", object["metadata"]["name"].as_str().unwrap());
        assert_contains(&in_cluster.stdout, refusal.unwrap_or(&created));
        assert_contains(&finding.to_string(), refusal.unwrap_or("allowed"));
    }
}

#[test]
fn a_workload_is_followed_to_its_pod() {
    let mut with_account = deployment_of(json!({"rule": "volumes"}));
    with_account["metadata"]["name"] = "api".into();
    with_account["spec"]["template"]["spec"]["serviceAccountName"] = "api".into();
    let objects = [
        deployment_of(json!({"sidecar": "", "do": "describe"})),
        with_account,
    ];
    snapshot!("try_workloads", try_objects("", &objects).exits(1).stdout);

    let mut account = labelled("ServiceAccount", "api", json!({}));
    account["automountServiceAccountToken"] = false.into();
    let with = Manifest::of(&[account]);
    assert_eq!(
        verdicts(&format!("--with {with}"), &objects),
        "allowed allowed"
    );
    let lacking = &findings("--whole-cluster", &objects)[1];
    assert_eq!(lacking["creates"][1]["verdict"], "invalid");
    assert_contains(&lacking["creates"][1]["reasons"].to_string(), "api");
}

#[test]
fn an_invalid_manifest_is_shown_with_its_place_and_stops_nothing() {
    let pod =
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  containers:\n  - name: app\n";
    let manifests = [
        format!("{pod}    resource: {{}}\n    tty: 'yes'\n"),
        pod.replace("name: a\n", "name: a\n  labels: {version: 1.10}\n"),
        pod.replace("  name: a\n", ""),
        pod.replace("Pod", "pod"),
        pod.replace("Pod", "Deployment"),
        pod.replace("Pod", "Zzyzx"),
        "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: a}\n".into(),
        "apiVersion: shop.example.com/v3\nkind: Widget\nmetadata: {name: a}\n".into(),
        "apiVersion: admission.k8s.io/v1\nkind: AdmissionReview\nrequest: {uid: a}\n".into(),
        pod.into(),
    ];
    snapshot!(
        "try_invalid",
        try_text("", &manifests.join("---\n")).exits(1).stdout
    );
}

#[test]
fn objects_of_one_kind_say_nothing_of_another() {
    let new = [ingress("a", "a.example.com"), ingress("b", "a.example.com")];
    let map = Manifest::of(&[labelled("ConfigMap", "settings", json!({}))]);
    let other = Manifest::of(&[within("shop", ingress("c", "c.example.com"))]);
    assert_eq!(
        verdicts(&format!("--with {map}"), &new),
        "undetermined undetermined"
    );
    assert_eq!(verdicts(&format!("--with {other}"), &new), "allowed denied");
    assert_eq!(verdicts("--whole-cluster", &new), "allowed denied");
}

#[test]
fn what_rests_on_an_undetermined_object_is_undetermined() {
    // A webhook selects ConfigMaps by the labels of their Namespace, which is not supplied.
    let objects = [
        labelled("ConfigMap", "settings", json!({})),
        pod_to("read-settings"),
    ];
    let others = Manifest::of(&[labelled("ConfigMap", "other", json!({}))]);
    let stdout = try_objects(&format!("--with {others}"), &objects)
        .exits(2)
        .stdout;
    assert_contains(&stdout, "and the verdict on settings is undetermined");
}

#[test]
fn what_a_cluster_would_fill_in_from_a_missing_object_is_undetermined() {
    let mut urgent = pod_to("nothing");
    urgent["spec"]["priorityClassName"] = "urgent".into();
    let objects = [route(), urgent.clone(), within("kube-system", urgent)];
    let stdout = try_objects("", &objects).exits(2).stdout;
    assert_contains(
        &stdout,
        "does not know the defaults of HTTPRoute; supply its CustomResourceDefinition",
    );
    assert_contains(
        &stdout,
        "it depends on the PriorityClass urgent; supply that",
    );
    assert_contains(&stdout, "1 allowed, 0 denied, 2 undetermined");
}

#[test]
fn a_write_by_a_handler_has_no_answer() {
    let stdout = try_objects("", &[pod_to("write")]).exits(2).stdout;
    assert_contains(
        &stdout,
        "sends POST /api/v1/namespaces/inner-loop-system/configmaps, which only",
    );
}

#[test]
fn the_namespace_flag_is_for_objects_that_name_none() {
    let found = findings(
        "-n shop",
        &[pod_to("nothing"), within("bank", pod_to("nothing"))],
    );
    assert_eq!(
        [&found[0]["namespace"], &found[1]["namespace"]],
        ["shop", "bank"]
    );
}

#[test]
fn a_dumped_replica_set_is_followed_unless_its_deployment_is_there() {
    let mut owner = deployment_of(json!({"rule": "volumes"}));
    owner["metadata"]["uid"] = "1".into();
    let mut set = owner.clone();
    set["kind"] = "ReplicaSet".into();
    set["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1", "controller": true},
    ]);
    assert_eq!(verdicts("", &[set.clone(), owner]), "allowed denied");
    assert_eq!(verdicts("", &[set]), "denied");
}

#[test]
fn an_update_removes_what_only_the_manifest_before_it_had() {
    let mut stored = pod_to("describe");
    stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        pod_to("describe").to_string().into();
    stored["metadata"]["uid"] = "1".into();
    let mut relabelled = pod_to("describe");
    relabelled["metadata"]["labels"]["new"] = "".into();
    let plain = pod_to("describe");
    let found = findings("", &[stored, relabelled, plain.clone(), plain]);
    assert_contains(&found[2].to_string(), "old labels: Some(2)");
    assert_contains(&found[3].to_string(), "old labels: Some(1)");
}

#[test]
fn the_same_object_twice_is_a_creation_and_an_update() {
    let mut relabelled = pod_to("describe");
    relabelled["metadata"]["labels"]["new"] = "".into();
    let refused = ruled("volumes", pod_to("nothing"));
    let found = findings("", &[refused, pod_to("nothing"), relabelled]);
    let operations = found.iter().map(|it| it["operation"].as_str().unwrap());
    assert_eq!(Vec::from_iter(operations), ["CREATE", "CREATE", "UPDATE"]);
    assert_contains(&found[2].to_string(), "old labels: Some(1)");
}
