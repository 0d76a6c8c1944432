//! The `guardrails` example: one image under two policies, by kustomize and by Helm.

use std::time::{Duration, SystemTime};

use kb_rs::input::text;
use kb_rs::shared::quantity::Quantity;
use serde_json::{Value, json};

use super::releases::under_traffic_of;
use super::{CONFIGURATIONS, dashboard};
use crate::manual::{blocks, page};
use crate::support::{
    Cluster, Project, assert_contains, deployment, documents, eventually, find, items, pod,
};

const STAGING: &str = "overlays/staging/policy.yaml";
const PRODUCTION: &str = "overlays/production/policy.yaml";
const IMAGE: &str = "registry.example.com/app:1";
const FAR_OFF: &str = "2999-01-01";
const NO_REQUEST: &str = "request some memory";

fn sized(name: &str, image: &str, request: &str, limit: &str) -> Value {
    let mut pod = pod(name, image);
    pod["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": "100m", "memory": request}, "limits": {"memory": limit}});
    pod
}

fn good() -> Value {
    sized("good", IMAGE, "256Mi", "1Gi")
}

/// Runs `change` under traffic, and waits until both replicas have its policy, with no restart.
fn change_policy(cluster: &Cluster, change: impl FnOnce(), then: impl FnOnce()) {
    let replicas = || Vec::from_iter(cluster.node().replicas.iter().map(|it| it.metrics_port));
    let reloads = || cluster.logs().matches("applied the changed policy").count();
    let (same, before) = (replicas(), reloads());
    under_traffic_of(
        cluster,
        &good(),
        Some((&pod("bad", IMAGE), NO_REQUEST)),
        || {
            change();
            eventually("the new policy", || reloads() == before + 2);
            then();
        },
    );
    assert_eq!(replicas(), same);
}

#[test]
fn one_image_serves_staging_and_production() {
    needs_cluster!();
    needs!("kube-controller-manager", "helm");
    let project = Project::example("guardrails");
    let manual = page("docs/policy.md");
    let mut examples = blocks(&manual).into_iter().map(|(_, _, code)| code);
    let overlay = examples.find(|code| code.contains("configMapGenerator"));
    project.write("overlays/production/kustomization.yaml", overlay.unwrap());
    project.write(
        PRODUCTION,
        project.read(PRODUCTION).replace("2027-03-01", FAR_OFF),
    );
    // Only Kubernetes 1.33 has this off by default.
    let cluster = Cluster::with_flags(&["--feature-gates=PodLevelResources=true"]);
    cluster.load_image(&project, "1");
    cluster.kubectl("create namespace shop").ok();
    cluster
        .kubectl("label namespace shop example.com/log-shipper=on")
        .ok();

    a_bad_policy_is_an_error_with_its_line(&cluster, &project);
    by_kustomize(&cluster, &project);
    cluster
        .kubectl("delete deployments --all -n guardrails-system")
        .ok();
    cluster
        .kubectl(&format!(
            "delete {CONFIGURATIONS} -l app.kubernetes.io/name"
        ))
        .ok();
    cluster.node().replicas.clear();
    by_helm(&cluster, &project);
    drop(cluster);
    project.assert_clean();
}

fn a_bad_policy_is_an_error_with_its_line(cluster: &Cluster, project: &Project) {
    let sound = project.read(STAGING);
    project.write("pod.json", good().to_string());
    for (policy, reason) in [
        (
            "webhooks:\n\n  validate-workloads-image: {mode: warn}\n",
            "policy.yaml:3: there is no webhook validate-workloads-image; did you mean",
        ),
        (
            "settings:\n  maxMemory: 1Gi\n\n  registries: 7\nwebhooks: {}\n",
            "policy.yaml:4: invalid type",
        ),
    ] {
        project.write(STAGING, policy);
        for line in [
            "kb-rs generate",
            &format!("kb-rs try -f pod.json --policy {STAGING}"),
            "kb-rs deploy --image guardrails:1 --config overlays/staging",
        ] {
            cluster.run_in(project, line).exits(2).fails(reason);
        }
    }
    project.write(STAGING, sound);
    project.ok("kb-rs generate");
    cluster
        .kubectl("get namespace guardrails-system")
        .fails("NotFound");
}

fn by_kustomize(cluster: &Cluster, project: &Project) {
    let deploy = |name: &str| {
        let line = format!("kb-rs deploy --image guardrails:1 --config overlays/{name}");
        cluster.run_in(project, &line).ok();
    };
    let status = || cluster.run_in(project, "kb-rs status");
    let store = |policy: &str| {
        let patch = json!({"data": {"policy.yaml": policy}});
        let path = "/api/v1/namespaces/guardrails-system/configmaps/guardrails-policy";
        let reply = (cluster.api()).send("PATCH", path, "application/merge-patch+json", &patch);
        reply.unwrap().into_body().unwrap();
    };
    // One more than a page of the cache's list.
    for index in 0..=500 {
        let path = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";
        let reply = cluster
            .api()
            .post(path, &ingress(&format!("old-{index:03}"), index));
        reply.unwrap().into_body().unwrap();
    }
    deploy("staging");
    cluster.wait_for_webhooks(2);
    assert_applied(cluster, project, STAGING);
    quantities_are_the_api_servers(cluster);
    hosts_are_unique(cluster);
    change_policy(cluster, || deploy("production"), || ());
    assert_contains(&status().ok(), "1 webhook relaxed, and 2 exceptions");

    store("settings:\n  maxMemory: lots\n");
    eventually("the metric", || {
        cluster.metric("kb_webhook_policy_error") == 2.0
    });
    assert_contains(&cluster.logs(), "keeping the last good policy");
    status()
        .exits(1)
        .fails("policy.yaml:2: this is not a quantity");
    assert_applied(cluster, project, PRODUCTION);

    exceptions_cover_a_workload_until_they_end(cluster, project, store);
    status()
        .exits(1)
        .fails("Deployment shop/legacy is no longer excepted");
}

fn by_helm(cluster: &Cluster, project: &Project) {
    let helm = |policy: &str| {
        let line = format!(
            "helm upgrade --install guardrails-live charts/guardrails -n live --create-namespace \
             --set-string image.tag=1 {policy}"
        );
        cluster.run_in(project, &line).ok();
    };
    let as_value = |policy: &str| {
        project.write(
            "values.yaml",
            format!("policy:\n  {}", policy.replace('\n', "\n  ")),
        );
        helm("-f values.yaml");
    };
    // With no value, the chart has the policy that `try` and kustomize use.
    project.write("config/default/policy.yaml", project.read(STAGING));
    project.ok("kb-rs generate");
    helm("");
    cluster.wait_for_webhooks(2);
    assert_applied(cluster, project, STAGING);
    change_policy(
        cluster,
        || helm(&format!("--set-file policy={PRODUCTION}")),
        || (),
    );
    assert_applied(cluster, project, PRODUCTION);
    exceptions_cover_a_workload_until_they_end(cluster, project, as_value);

    let line = "helm template guardrails-live charts/guardrails --set monitoring.enabled=true";
    let objects = documents(&project.ok(line));
    let config_map = find(&objects, "ConfigMap", "-dashboard");
    dashboard::assert_has_data(cluster, project, config_map, "guardrails-live");
}

/// The cluster follows `policy`, and `try` agrees with it.
fn assert_applied(cluster: &Cluster, project: &Project, policy: &str) {
    let is_staging = policy == STAGING;
    // Production relaxes the rule on images, but its bundle has another rule to enforce.
    let registered = cluster.registered();
    assert_eq!(registered.len(), 3);
    for webhook in registered {
        assert_eq!(webhook["failurePolicy"], "Fail", "{webhook}");
    }
    // Each Pod, what is said of it, and whether production admits it.
    let cases = [
        (good(), "", true),
        (
            sized("foreign", "nginx:1", "1Gi", "1Gi"),
            "docker.io/library/nginx:1 is not from",
            true,
        ),
        (
            sized("loose", "registry.example.com/app", "1Gi", "1Gi"),
            "to a version or a digest",
            true,
        ),
        (
            sized("large", IMAGE, "2Gi", "2Gi"),
            if is_staging {
                "2Gi is more than 1Gi"
            } else {
                ""
            },
            true,
        ),
        (sized("greedy", IMAGE, "255Mi", "1Gi"), "four times", false),
        (pod("bare", IMAGE), NO_REQUEST, false),
    ];
    let pods = Vec::from_iter(cases.iter().map(|(pod, ..)| pod));
    project.write(
        "pods.json",
        json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string(),
    );
    project.write(
        "cluster.json",
        cluster.get("namespaces,serviceaccounts -A").to_string(),
    );
    let tried = project.run(&format!(
        "kb-rs try -o json -f pods.json --with cluster.json --whole-cluster --policy {policy}"
    ));
    let report = documents(&tried.exits(1).stdout).remove(0);
    for (index, (pod, remark, suits_production)) in cases.iter().enumerate() {
        let path = "/api/v1/namespaces/default/pods?dryRun=All";
        let reply = cluster.api().post(path, pod).unwrap();
        let is_admitted = remark.is_empty() || (*suits_production && !is_staging);
        assert_eq!(reply.status == 201, is_admitted, "{}", reply.body);
        assert_contains(&format!("{} {:?}", reply.body, reply.warnings), remark);
        let tried = &report["objects"][index];
        assert_eq!(
            tried["verdict"],
            if is_admitted { "allowed" } else { "denied" },
            "{tried}"
        );
        assert_contains(&tried.to_string(), remark);
    }
}

fn exceptions_cover_a_workload_until_they_end(
    cluster: &Cluster,
    project: &Project,
    store: impl Fn(&str),
) {
    let controllers = cluster.run_controllers("deployment,replicaset");
    let create =
        |flags: &str, object: &Value| cluster.feed(&format!("create -n shop {flags}"), object);
    let legacy = deployment("legacy", IMAGE);
    assert_contains(
        &create("", &legacy).exits(0).stderr,
        "Deployment shop/legacy is excepted from",
    );
    create("", &deployment("legacy-2", IMAGE)).fails(NO_REQUEST);
    let mut web = deployment("web", IMAGE);
    web["spec"]["template"]["spec"] = sized("web", IMAGE, "128Mi", "128Mi")["spec"].take();
    create("", &web).ok();
    let mut pods = Vec::new();
    eventually("a Pod of each", || {
        pods = items(&cluster.api().get("/api/v1/namespaces/shop/pods").unwrap()["items"]).to_vec();
        pods.len() == 2
    });
    drop(controllers);
    assert_eq!(pods[0]["spec"].get("initContainers"), None);
    assert_eq!(
        pods[1]["spec"]["initContainers"][0]["restartPolicy"],
        "Always"
    );
    let mut forged = pod("legacy-forged", IMAGE);
    forged["metadata"]["ownerReferences"] = pods[0]["metadata"]["ownerReferences"].clone();
    create("", &forged).fails("limit the memory");
    cluster
        .kubectl("delete -n shop deployments,replicasets,pods --all")
        .ok();

    let end = SystemTime::now() + Duration::from_secs(5);
    let until = humantime::format_rfc3339_nanos(end).to_string();
    let policy = project.read(PRODUCTION).replace(FAR_OFF, &until);
    change_policy(
        cluster,
        || store(&policy),
        || {
            eventually("the exception to end", || {
                create("--dry-run=server", &legacy).status != 0
            });
        },
    );
    assert!(SystemTime::now() >= end, "it ended early");
    create("", &legacy).fails(NO_REQUEST);
}

fn ingress(name: &str, host: usize) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name},
        "spec": {"rules": [{"host": format!("h{host}.example.com")}]},
    })
}

fn hosts_are_unique(cluster: &Cluster) {
    for host in [0, 500] {
        let clash = cluster.feed("create", ingress("new", host));
        clash.fails(&format!("belongs to the Ingress default/old-{host:03}"));
    }
    let create = |name: &str, flags: &str| {
        cluster.kubectl(&format!(
            "create ingress {name} --rule=shop.example.com/=web:80 {flags}"
        ))
    };
    create("first", "-n shop").ok();
    eventually("the cache to have it", || {
        create("second", "--dry-run=server")
            .stderr
            .contains("belongs to the Ingress shop/first")
    });
    cluster
        .kubectl("label ingress first -n shop edited=yes")
        .ok();
    cluster.kubectl("delete ingress first -n shop").ok();
    eventually("the cache to lose it", || {
        create("second", "--dry-run=server").status == 0
    });
}

fn quantities_are_the_api_servers(cluster: &Cluster) {
    // No webhook is called in this namespace.
    let judged = |pod: &Value| {
        let path = "/api/v1/namespaces/kube-system/pods?dryRun=All";
        cluster.api().post(path, pod).unwrap()
    };
    let texts = [
        "500m", "0.5", "1Gi", "1024Mi", "1.5Gi", "1e3", "1k", "1000", "1Ki", "12e-1", "1G",
    ];
    let parse = |text: &str| text.parse::<Quantity>().unwrap();
    for (left, right) in texts.into_iter().zip(texts.into_iter().cycle().skip(1)) {
        let reply = judged(&sized("a", IMAGE, left, right));
        let is_refused = reply
            .body
            .to_string()
            .contains("must be less than or equal to");
        assert_eq!(is_refused, parse(left) > parse(right), "{left} {right}");

        // Given a Pod-level limit, the API server adds up the containers' requests.
        let container = |name: &str, memory: &str| json!({"name": name, "image": IMAGE, "resources": {"requests": {"memory": memory}}});
        let mut pod = pod("a", IMAGE);
        pod["spec"] = json!({"resources": {"limits": {"memory": "1Ti"}}, "containers": [container("a", left), container("b", right)]});
        let stored = &judged(&pod).into_body().unwrap()["spec"];
        let memory = |of: &Value| text(&of["resources"]["requests"]["memory"]).to_owned();
        let printed = memory(&stored["containers"][0]);
        assert_eq!(printed, parse(left).to_string());
        assert_eq!(parse(&memory(stored)), parse(left) + parse(right));

        // A template gets no such sum, so the one in the denial is `pod_requests`'s own.
        let mut sidecar = container("sidecar", right);
        sidecar["restartPolicy"] = "Always".into();
        pod["spec"]["initContainers"] = json!([sidecar, container("init", "1200")]);
        let mut workload = deployment("a", IMAGE);
        // Kubernetes 1.33 refuses a template with only a Pod-level limit, so each container gets it.
        let mut spec = pod["spec"].clone();
        let limits = spec["resources"].take()["limits"].take();
        for list in ["containers", "initContainers"] {
            for container in spec[list].as_array_mut().unwrap() {
                container["resources"]["limits"] = limits.clone();
            }
        }
        workload["spec"]["template"]["spec"] = spec;
        let path = "/apis/apps/v1/namespaces/default/deployments?dryRun=All";
        let denial = cluster
            .api()
            .post(path, &workload)
            .unwrap()
            .body
            .to_string();
        let total = memory(&judged(&pod).into_body().unwrap()["spec"]);
        assert_contains(&denial, &format!("four times the request of {total}"));
    }
}
