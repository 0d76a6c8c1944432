//! The latency that ten rules add to a Pod's creation, through a real kube-apiserver.
//!
//! Each way to enforce them selects a namespace of its own, so that all can take turns on one server.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::report::median;
use crate::scaffold::{CREATE_POD_WEBHOOKS, Scaffold};
use crate::server::{Contender, Server};
use crate::workshop::{self, Workshop};

/// Recorded in `reviews/`. What a policy costs grows with the Pod.
const PODS: [&str; 2] = ["pod-small", "pod-typical"];
const RULES: usize = 10;
const ROUNDS: usize = 40;
const CREATIONS_IN_A_TURN: usize = 25;
const REGISTRATION: &str = "/apis/admissionregistration.k8s.io/v1";
const DENIAL: &str = "needs a fixed tag";
/// `rules/validate_pod.rs`, in CEL.
const RULE: &str =
    "object.spec.containers.all(c, c.image.contains(':') && !c.image.endsWith(':latest'))";

/// Each way's namespace and title, and how many denials a bad Pod gets there.
const WAYS: [(&str, &str, usize); 5] = [
    ("none", "No webhook", 0),
    ("one", "One validator", 1),
    ("separate", "Ten separate validators", 1),
    ("bundled", "Ten validators in one bundle", RULES),
    ("policies", "Ten ValidatingAdmissionPolicies", 1),
];

pub fn run(workshop: &Workshop) -> Result<()> {
    let scaffold = Scaffold::init(workshop, "bundles")?;
    for number in 0..RULES {
        for (name, flags) in [("separate", ""), ("bundled", "--bundle pods")] {
            let flags = format!("--programmatic-validation --name {name}{number} {flags}");
            workshop::run(&mut scaffold.kb_rs(&format!("{CREATE_POD_WEBHOOKS} {flags}")))?;
            let stub = format!("src/webhooks/validate_core_v1_pod_{name}{number}.rs");
            scaffold.fill_in(&stub, "validate_pod.rs")?;
        }
    }
    let server = Server::start(workshop, Contender::KbRs, &scaffold.release()?)?;
    let mut api = ApiServer::start(&scaffold)?;
    register_webhooks(&mut api, &server)?;
    register_policies(&mut api)?;
    for (namespace, ..) in WAYS {
        let object = json!({"metadata": {"name": namespace}});
        api.send("POST", "/api/v1/namespaces", &object)?;
    }
    for name in PODS {
        let review = fs::read(workshop.benches.join(format!("reviews/{name}-create.json")))?;
        let mut pod = serde_json::from_slice::<Value>(&review)?["request"]["object"].take();
        // The API server fills these in again.
        pod["metadata"]["managedFields"].take();
        pod["metadata"]["namespace"].take();
        for (namespace, _, denials) in WAYS {
            wait_until_enforced(&mut api, namespace, &pod, denials)?;
        }
        eprintln!("measuring the creation of {name}");
        print(name, measure(&mut api, &pod)?);
    }
    Ok(())
}

fn print(pod: &str, latencies: [f64; WAYS.len()]) {
    let added = latencies.map(|latency| latency - latencies[0]);
    println!("\n| Creating {pod}, as a dry run | Median, ms | Added, ms |\n|-|-:|-:|");
    for (index, (_, title, _)) in WAYS.iter().enumerate() {
        println!(
            "| {title} | {:.2} | {:.2} |",
            latencies[index], added[index]
        );
    }
    let [_, one, _, bundled, policies] = added;
    println!(
        "\nThe bundle adds {:.2} times as much as one validator, and {:.2} times as much as the policies.",
        bundled / one,
        bundled / policies
    );
}

fn only(namespace: &str) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}})
}

/// Points the webhooks that `kb-rs dev` has registered at `server`, which is a release build.
fn register_webhooks(api: &mut ApiServer, server: &Server) -> Result<()> {
    let path = format!(
        "{REGISTRATION}/validatingwebhookconfigurations/bundles-validating-webhook-configuration"
    );
    let mut configuration = api.send("GET", &path, &Value::Null)?;
    let webhooks = (configuration["webhooks"].as_array_mut()).context("no webhooks")?;
    ensure!(webhooks.len() == RULES + 1, "the bundle is not one webhook");
    for webhook in webhooks.iter_mut() {
        let url = webhook["clientConfig"]["url"].as_str().context("no URL")?;
        let (_, name) = url.rsplit_once('/').context("no path")?;
        let is_bundle = name == "validate-bundle-pods";
        webhook["clientConfig"] = server.client_config(&format!("/{name}"));
        webhook["namespaceSelector"] = only(if is_bundle { "bundled" } else { "separate" });
    }
    let mut one = webhooks[RULES].clone();
    one["name"] = "one.example.com".into();
    one["namespaceSelector"] = only("one");
    webhooks.push(one);
    api.send("PUT", &path, &configuration).map(drop)
}

fn register_policies(api: &mut ApiServer) -> Result<()> {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"]});
    for name in (0..RULES).map(|number| format!("policy-{number}")) {
        let policy = json!({
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": only("policies")},
            "validations": [{"expression": RULE, "message": format!("an image {DENIAL}")}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        for (resource, spec) in [("policies", policy), ("policybindings", binding)] {
            let path = format!("{REGISTRATION}/validatingadmission{resource}");
            api.send(
                "POST",
                &path,
                &json!({"metadata": {"name": name}, "spec": spec}),
            )?;
        }
    }
    Ok(())
}

fn creation(api: &ApiServer, namespace: &str, pod: &Value) -> Vec<u8> {
    let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    api.request("POST", &path, pod)
}

/// Waits until `namespace` admits `pod`, and gives it this many `denials` if its image has no tag.
fn wait_until_enforced(
    api: &mut ApiServer,
    namespace: &str,
    pod: &Value,
    denials: usize,
) -> Result<()> {
    let mut untagged = pod.clone();
    untagged["spec"]["containers"][0]["image"] = "nginx".into();
    let [good, bad] = [pod, &untagged].map(|pod| creation(api, namespace, pod));
    let mut message = String::new();
    for _ in 0..300 {
        let reply: Value = serde_json::from_slice(api.exchange(&bad)?.1)?;
        message = reply["message"].as_str().unwrap_or_default().to_owned();
        if message.matches(DENIAL).count() == denials && api.exchange(&good)?.0 {
            return Ok(());
        }
        sleep(Duration::from_millis(100));
    }
    bail!("the namespace {namespace} does not judge Pods as it should: {message}")
}

/// The median milliseconds of each way, after one round to warm up.
fn measure(api: &mut ApiServer, pod: &Value) -> Result<[f64; WAYS.len()]> {
    // The API server takes up new policies once a second.
    sleep(Duration::from_secs(2));
    let requests = WAYS.map(|(namespace, ..)| creation(api, namespace, pod));
    let mut samples = WAYS.map(|_| Vec::new());
    for round in 0..=ROUNDS {
        for (request, samples) in requests.iter().zip(&mut samples) {
            for _ in 0..CREATIONS_IN_A_TURN {
                let start = Instant::now();
                let (succeeded, body) = api.exchange(request)?;
                samples.extend((round > 0).then(|| start.elapsed().as_secs_f64() * 1000.0));
                ensure!(succeeded, "{}", String::from_utf8_lossy(body));
            }
        }
    }
    Ok(samples.map(median))
}
