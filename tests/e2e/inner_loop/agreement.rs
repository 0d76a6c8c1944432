//! `try` and a real API server call the same webhooks in the same order, and reach the same verdict.

use kb_rs::cluster::{Api, Reply};
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

use super::running::Dev;
use super::{Manifest, PROJECT, labelled, try_objects, within};
use crate::support::{items, seeded};

const CASES: u32 = 200;
const NAMESPACES: [(&str, Option<&str>); 5] = [
    ("prod", Some("prod")),
    ("dev", Some("dev")),
    ("default", None),
    ("kube-system", None),
    ("inner-loop-system", None),
];

/// What a request came to, in the terms that both sides can give.
#[derive(Debug, PartialEq)]
struct Trace {
    /// What each webhook says that it saw: mutators in call order, then validators by name.
    calls: Vec<String>,
    is_allowed: bool,
    /// Those of the admitted object.
    labels: Value,
}

impl Trace {
    fn new(mut calls: Vec<String>, is_allowed: bool, object: &Value) -> Self {
        // Validators run all at once.
        let mutators = calls
            .iter()
            .take_while(|call| call.starts_with('m'))
            .count();
        calls[mutators..].sort();
        let mut labels = object["metadata"]["labels"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        // A default, which `try` leaves out of the manifest. The calls show that webhooks saw it.
        labels.remove("kubernetes.io/metadata.name");
        Self {
            calls,
            is_allowed,
            labels: labels.into(),
        }
    }

    fn of_reply(reply: &Reply, has_object: bool) -> Self {
        let calls = reply
            .warnings
            .iter()
            .map(|header| header.split('"').nth(1).unwrap().to_owned());
        let object = if has_object {
            &reply.body
        } else {
            &Value::Null
        };
        Self::new(calls.collect(), reply.status < 300, object)
    }

    fn of_try(result: &Value) -> Self {
        assert_ne!(result["verdict"], "undetermined", "{result:#}");
        let warnings = items(&result["webhooks"])
            .iter()
            .flat_map(|webhook| items(&webhook["warnings"]));
        let calls = warnings.map(|warning| warning.as_str().unwrap().to_owned());
        Self::new(
            calls.collect(),
            result["verdict"] == "allowed",
            &result["object"],
        )
    }
}

/// Labels that steer the webhooks of `chain.rs`.
fn labels() -> impl Strategy<Value = Value> {
    let webhook = || select(&["m1", "m2", "m3", "m4", "v1", "v2", "v3"][..]);
    let values = [
        weighted(0.8, select(&["on", "on", "skip", "off"][..])),
        weighted(0.25, select(&["yes"][..])),
        weighted(0.2, webhook()),
        weighted(0.2, webhook()),
        weighted(0.3, select(&["prod", "dev"][..])),
    ];
    values.prop_map(|values| {
        let pairs = ["mode", "strict", "deny", "fail", "tier"]
            .into_iter()
            .zip(values);
        let present = pairs.filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
        present.collect::<Map<_, _>>().into()
    })
}

/// An object to create, and the labels that an update then gives it.
fn case(name: String) -> impl Strategy<Value = (Value, Value)> {
    let namespace = prop_oneof![
        Just("prod"),
        select(NAMESPACES.map(|(name, _)| name).to_vec())
    ];
    (weighted(0.8, namespace), labels(), labels()).prop_map(move |(namespace, first, second)| {
        let object = match namespace {
            Some(namespace) => within(namespace, labelled("ConfigMap", &name, first)),
            None => labelled("Namespace", &name, first),
        };
        (object, second)
    })
}

fn collection(object: &Value) -> String {
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/api/v1/namespaces/{namespace}/configmaps"),
        None => "/api/v1/namespaces".into(),
    }
}

fn dry_run(api: &Api, method: &str, object: &Value, body: &Value) -> Reply {
    let name = object["metadata"]["name"].as_str().unwrap();
    let path = format!("{}/{name}?dryRun=All", collection(object));
    api.send(method, &path, "application/json", body).unwrap()
}

/// Asserts that `try` makes of `objects` what the API server did, and gives its results.
#[track_caller]
fn assert_agrees(flags: &str, objects: &[Value], replies: &[Reply]) -> Vec<Value> {
    let report: Value = serde_json::from_str(
        &try_objects(&format!("-o json {flags}"), objects)
            .exits(1)
            .stdout,
    )
    .unwrap();
    let results = items(&report["objects"]);
    assert_eq!(results.len(), replies.len());
    for ((object, reply), result) in objects.iter().zip(replies).zip(results) {
        let expected = Trace::of_reply(reply, result["operation"] != "DELETE");
        assert_eq!(
            Trace::of_try(result),
            expected,
            "{object}\n{result:#}\n{}",
            reply.body
        );
    }
    results.to_vec()
}

#[test]
fn try_agrees_with_the_api_server() {
    needs_cluster!();
    let mut dev = Dev::start(&PROJECT, "kb-rs dev");
    let api = dev.api();
    let namespaces = NAMESPACES.map(|(name, tier)| {
        let labels = tier.map_or(json!({}), |tier| json!({"tier": tier}));
        let namespace = labelled("Namespace", name, labels);
        api.put(&namespace).unwrap();
        namespace
    });
    let with = Manifest::of(&namespaces);
    let mut runner = TestRunner::new(seeded(CASES));
    let (objects, relabellings): (Vec<_>, Vec<_>) = (0..CASES)
        .map(|index| {
            case(format!("case-{index}"))
                .new_tree(&mut runner)
                .unwrap()
                .current()
        })
        .unzip();

    let created: Vec<_> = objects
        .iter()
        .map(|object| api.post(&collection(object), object).unwrap())
        .collect();
    let mut results = assert_agrees(&format!("--with {with}"), &objects, &created);

    let admitted = created
        .into_iter()
        .zip(relabellings)
        .filter(|(reply, _)| reply.status < 300);
    let (stored, updated): (Vec<_>, Vec<_>) = admitted
        .map(|(reply, labels)| {
            let mut updated = reply.body.clone();
            updated["metadata"]["labels"] = labels;
            (reply.body, updated)
        })
        .unzip();
    let replies: Vec<_> = updated
        .iter()
        .map(|object| dry_run(&api, "PUT", object, object))
        .collect();
    let old = Manifest::of(&stored);
    results.extend(assert_agrees(
        &format!("--with {with} --old {old}"),
        &updated,
        &replies,
    ));

    let replies: Vec<_> = stored
        .iter()
        .map(|object| dry_run(&api, "DELETE", object, &Value::Null))
        .collect();
    results.extend(assert_agrees(
        &format!("--with {with} --operation delete"),
        &stored,
        &replies,
    ));

    let steps: Vec<_> = results
        .iter()
        .flat_map(|result| items(&result["webhooks"]))
        .collect();
    for outcome in ["allowed", "patched", "denied", "failed", "ignored"] {
        assert!(
            steps.iter().any(|step| step["outcome"] == outcome),
            "no case was {outcome}"
        );
    }
    for name in ["m1", "m3", "m4"].map(|name| format!("{name}.test.example.com")) {
        let is_reinvoked = |step: &&Value| step["name"] == name && step["reinvoked"] == true;
        assert!(
            steps.iter().any(is_reinvoked),
            "no case called {name} again"
        );
    }
    assert_eq!(dev.terminate(), 0);
}
