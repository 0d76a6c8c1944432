//! `kb-rs audit` on a real cluster, as a user who may only get and list.

use std::collections::BTreeSet;
use std::path::Path;

use kb_rs::input::text;
use serde_json::{Value, json};

use crate::support::{
    Cluster, Project, Ran, assert_contains, command, deployment, documents, eventually, items,
    namespaced_crd, pod, repository, run,
};

const READABLE: &str = "pods,replicationcontrollers,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,\
    ingresses,secrets,configmaps,namespaces,serviceaccounts,limitranges,priorityclasses";

struct Site {
    project: Project,
    cluster: Cluster,
}

impl Site {
    /// The `pod-security` example with the handlers in `webhooks/`, and a cluster that lacks them.
    fn new() -> Self {
        let project = Project::init("audited", "");
        for folder in [
            "examples/pod-security/files/src/webhooks",
            "tests/e2e/audit/webhooks",
            "tests/e2e/audit/state.rs",
        ] {
            let mut copy = command(&project.root, "cp -R");
            run(copy.arg(repository().join(folder)).arg("src"), "").ok();
        }
        project.share_builds();
        let cluster = Cluster::start();
        let config = cluster.kubectl("config view --raw --flatten -o json").ok();
        let mut config: Value = serde_json::from_str(&config).unwrap();
        config["users"][0]["user"]["as"] = "auditor".into();
        config["contexts"][0]["name"] = "reading".into();
        config["current-context"] = "".into();
        project.write("auditor.json", config.to_string());
        let site = Self { project, cluster };
        site.let_read("pods", READABLE);
        site
    }

    fn let_read(&self, first: &str, resources: &str) {
        let kubectl = |line: String| self.cluster.kubectl(&line);
        kubectl(format!(
            "create clusterrole {first} --verb=get,list --resource={resources}"
        ))
        .ok();
        kubectl(format!(
            "create clusterrolebinding {first} --clusterrole={first} --user=auditor"
        ))
        .ok();
        eventually("the role", || {
            kubectl(format!("auth can-i list {first} --as auditor")).status == 0
        });
    }

    fn audit(&self, policy: &str, flags: &str) -> Ran {
        self.project.write("tried.yaml", policy);
        let kb_rs = "env KUBECONFIG=auditor.json kb-rs";
        let line = format!("{kb_rs} audit --context reading --policy tried.yaml {flags}");
        self.cluster.run_in(&self.project, &line)
    }

    fn report(&self, policy: &str, flags: &str, status: i32) -> Value {
        let ran = self
            .audit(policy, &format!("-o json {flags}"))
            .exits(status);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    fn wait_for_pods(&self, namespace: &str, count: usize) {
        let path = format!("/api/v1/namespaces/{namespace}/pods");
        let pods = || self.cluster.api().get(&path).unwrap();
        eventually("the Pods", || items(&pods()["items"]).len() == count);
    }

    /// Stores a level's Pods in a namespace of that name, some as Deployments. Gives the violators.
    fn store(&self, fixtures: &Path, level: &str) -> BTreeSet<String> {
        self.cluster
            .kubectl(&format!("create namespace {level}"))
            .ok();
        let (api, account) = (
            self.cluster.api(),
            format!("/api/v1/namespaces/{level}/serviceaccounts/default"),
        );
        eventually("the ServiceAccount", || api.get(&account).is_ok());
        let (mut violators, mut pods, mut refused) = (BTreeSet::new(), 0, Vec::new());
        for verdict in ["pass", "fail"] {
            let folder = fixtures.join(level).join(verdict);
            let files = kb_rs::input::manifests_in(&folder, kb_rs::input::Depth::Folder).unwrap();
            for (index, file) in files.iter().enumerate() {
                let mut object = documents(&std::fs::read_to_string(file).unwrap()).remove(0);
                let name =
                    format!("{verdict}-{}", text(&object["metadata"]["name"])).replace('_', "-");
                object["metadata"]["name"] = name.as_str().into();
                let (mut path, mut replicas) = (format!("/api/v1/namespaces/{level}/pods"), 1);
                if index % 8 == 0 {
                    let mut owner = deployment(&name, "");
                    (path, replicas) = (format!("/apis/apps/v1/namespaces/{level}/deployments"), 2);
                    owner["spec"]["replicas"] = replicas.into();
                    let template = &mut owner["spec"]["template"];
                    template["metadata"]["annotations"] = object["metadata"]["annotations"].take();
                    template["spec"] = object["spec"].take();
                    object = owner;
                }
                let reply = api.post(&path, &object).unwrap();
                if reply.status == 422 {
                    refused.push(reply.body["message"].clone());
                    continue;
                }
                reply.into_body().unwrap();
                pods += replicas;
                if verdict == "fail" {
                    violators.insert(format!("{} {name}", text(&object["kind"])));
                }
            }
        }
        assert!(refused.len() < 5, "{refused:#?}");
        self.wait_for_pods(level, pods);
        violators
    }
}

/// Each finding of the webhook whose name starts with `webhook`, as in `Pod web`.
fn owners(report: &Value, webhook: &str, is_chosen: impl Fn(&Value) -> bool) -> Vec<String> {
    let findings = items(&report["findings"]).iter();
    (findings.filter(|it| text(&it["webhook"]).starts_with(webhook) && is_chosen(it)))
        .map(|it| format!("{} {}", text(&it["kind"]), text(&it["name"])))
        .collect()
}

#[test]
fn audit_finds_the_violators_and_only_reads() {
    needs_cluster!();
    needs!("kube-controller-manager");
    let fixtures = shared!("pod-security");
    let site = Site::new();
    let _controllers = site.cluster.run_controllers("deployment,replicaset");

    let unlisted = site.audit("", "").exits(2).stdout;
    assert_contains(
        &unlisted,
        "Cannot list podtemplates: Error from server (Forbidden)",
    );
    site.let_read("podtemplates", "podtemplates");
    assert_contains(&site.audit("", "").ok(), "0 breaking a rule");

    for level in ["baseline", "restricted"] {
        let violators = Vec::from_iter(site.store(&fixtures, level));
        let policy = format!("settings: {{level: {level}}}");
        let report = site.report(&policy, &format!("-n {level} --chunk-size 40"), 1);
        assert_eq!(owners(&report, "", |_| true), violators, "{report:#}");
        // The example denies only new violations.
        let blocked = owners(&report, "", |it| it["blockedAt"] != json!([]));
        assert_eq!(blocked, [""; 0]);
        let webhook = &report["findings"][0]["webhook"];
        let sum = json!({"namespace": level, "webhook": webhook, "breaking": violators.len(), "blocked": 0, "unchecked": 0});
        assert_eq!(report["sums"], json!([sum]));
    }
    tells_breaking_from_blocked(&site);
    reaches_custom_resources_and_fills_caches(&site);
}

fn reaches_custom_resources_and_fills_caches(site: &Site) {
    let cluster = &site.cluster;
    let tails = json!({"type": "integer", "default": 1});
    let spec = json!({"type": "object", "properties": {"tails": tails}});
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    let crd = namespaced_crd(
        "mice.zoo.example.org",
        "Mouse",
        json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]),
    );
    cluster.feed("create", crd).ok();
    cluster.wait_for_crds();
    cluster.kubectl("create namespace zoo").ok();
    for (name, spec) in [("plain", json!({})), ("odd", json!({"tails": 2}))] {
        let mouse = json!({"apiVersion": "zoo.example.org/v1", "kind": "Mouse", "metadata": {"name": name}, "spec": spec});
        cluster.feed("create -n zoo", mouse).ok();
    }
    // The cache holds every namespace, also when one is audited.
    for (place, host) in [("alone -n zoo", "a"), ("copy -n zoo", "b"), ("first", "b")] {
        let rule = format!("--rule={host}.example.com/=web:80");
        cluster
            .kubectl(&format!("create ingress {place} {rule}"))
            .ok();
    }
    site.let_read("mice", "mice");

    let report = site.report("", "-n zoo", 1);
    assert_eq!(
        owners(&report, "", |_| true),
        ["Ingress copy", "Mouse odd"],
        "{report:#}"
    );
    assert_eq!(
        owners(&report, "", |it| it["blockedAt"] == json!(["update"])),
        ["Mouse odd"]
    );
    assert_contains(&report.to_string(), "first has its host");
}

fn tells_breaking_from_blocked(site: &Site) {
    let cluster = &site.cluster;
    cluster.kubectl("label namespace default tier=gold").ok();
    cluster
        .kubectl("create configmap banned --from-literal=image=app:1")
        .ok();
    cluster
        .kubectl("create secret generic login --from-literal=password=hunter2")
        .ok();
    let (mut web, mut fixed) = (deployment("web", "app:1"), deployment("fixed", "app:1"));
    web["spec"]["replicas"] = 3.into();
    fixed["spec"]["strategy"] = json!({"type": "Recreate"});
    // No Pod ever becomes ready here, so this one stays half rolled out.
    let stuck = deployment("stuck", "app:1");
    for object in [
        web,
        fixed,
        stuck,
        pod("bare", "app:1"),
        pod("good", "app:2"),
    ] {
        cluster.feed("create", object).ok();
    }
    site.wait_for_pods("default", 7);
    cluster
        .kubectl("set image deployment fixed stuck app=app:2")
        .ok();
    eventually("the rollouts", || {
        let pods = cluster
            .api()
            .get("/api/v1/namespaces/default/pods")
            .unwrap();
        let is_new = |pod: &&Value| pod["spec"]["containers"][0]["image"] == "app:2";
        items(&pods["items"]).iter().filter(is_new).count() == 3
    });

    let breaking = ["Deployment stuck", "Deployment web", "Pod bare"];
    let report = site.report("", "-n default --write-exceptions new.yaml", 1);
    let blocked = |moments: Value| owners(&report, "images", |it| it["blockedAt"] == moments);
    assert_eq!(owners(&report, "images", |_| true), breaking, "{report:#}");
    assert_eq!(blocked(json!(["update", "replacement"])), breaking[..2]);
    assert_eq!(blocked(json!(["update"])), ["Pod bare"]);
    assert_eq!(
        owners(&report, "passwords", |it| it["breaksRule"] == true),
        ["Secret login"]
    );

    let exceptions = site.project.read("new.yaml");
    for policy in [
        &exceptions,
        "webhooks: {images: {mode: warn}}",
        "webhooks: {images: {mode: off}}",
    ] {
        let report = site.report(policy, "-n default", 1);
        assert_eq!(
            owners(&report, "images", |it| it["breaksRule"] == true),
            breaking
        );
        assert_eq!(report["summary"]["blocked"], 0, "{policy}\n{report:#}");
        let excepted = owners(&report, "images", |it| it["exceptedUntil"].is_string());
        assert_eq!(excepted == breaking, policy == exceptions, "{excepted:?}");
    }
    site.audit("", "--write-exceptions new.yaml")
        .fails("new.yaml exists");

    let server = crate::support::projects_target().join("debug/audited");
    let server = shlex::try_quote(server.to_str().unwrap()).unwrap();
    let ran = site
        .audit("", &format!("-n default --server {server}"))
        .exits(1);
    let printed = ran.stdout + &ran.stderr;
    assert_contains(
        &printed,
        "blocked at its next update or Pod replacement\n    its Pod: the image is banned",
    );
    assert_contains(
        &printed,
        "Secret default/login\n  passwords.example.com: breaks the rule; not blocked",
    );
    assert!(
        !printed.contains("hunter2") && !report.to_string().contains("hunter2"),
        "{printed}"
    );
}
