//! A rule that reads the manual's cache gets the same verdicts from `try` as from a cluster.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::{Manifest, within};
use crate::manual::{blocks, page};
use crate::support::{Project, assert_contains, documents, items};

/// It does not leave out the Ingress itself, which a creation must not find anyway.
const RULE: &str = r#"let class = |it: &Ingress| it.spec.clone()?.ingress_class_name;
    let others = state.ingresses.snapshot()?;
    if let Some(other) = others.iter().find(|it| class(it) == class(ingress)) {
        return Err(deny(format!("its class is taken by {}", other.name_any())));
    }"#;

fn ingress(name: &str, class: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name},
        "spec": {"ingressClassName": class, "rules": [{"host": "example.com"}]},
    })
}

fn from_cluster(mut object: Value) -> Value {
    object["metadata"]["uid"] = object["metadata"]["name"].clone();
    within("default", object)
}

fn project_with_cache() -> Project {
    let project = Project::init("cached", "");
    project.share_builds();
    project.ok("kb-rs create webhook --kind Ingress --programmatic-validation");
    let manual = page("docs/rules.md");
    let mut examples = blocks(&manual).into_iter().map(|(_, _, code)| code);
    let state = examples
        .find(|code| code.contains("startup.cache()"))
        .unwrap();
    project.write("src/state.rs", state);
    project.write_rule("validate_networking_k8s_io_v1_ingress", RULE);
    project.kept()
}

/// The one project, for one test at a time, as one of them edits it.
fn project() -> MutexGuard<'static, Project> {
    static CACHED: LazyLock<Mutex<Project>> = LazyLock::new(|| Mutex::new(project_with_cache()));
    CACHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `try` says of each of `objects`. `FILE` in `flag` holds `others`.
fn verdicts(objects: &[Value], flag: &str, others: &[Value]) -> String {
    let (file, others) = (Manifest::of(objects), Manifest::of(others));
    let flag = flag.replace("FILE", &others.to_string());
    let ran = project().run(&format!("kb-rs try -o json -f {file} {flag}"));
    assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
    let report = documents(&ran.stdout).remove(0);
    let each = items(&report["objects"]).iter();
    Vec::from_iter(each.map(|it| it["verdict"].as_str().unwrap())).join(" ")
}

fn beside(objects: &[Value], others: &[Value]) -> String {
    verdicts(objects, "--with FILE --whole-cluster", others)
}

/// The first two clash.
fn three() -> [Value; 3] {
    [ingress("a", "x"), ingress("b", "x"), ingress("c", "y")]
}

#[test]
fn a_cache_holds_what_a_cluster_would() {
    let new = three();
    assert_eq!(verdicts(&new[..1], "", &[]), "undetermined");
    assert_eq!(beside(&new, &[]), "allowed denied allowed");
    assert_eq!(beside(&new, &new[2..]), "allowed denied allowed");
    assert_eq!(beside(&new[1..], &new[..1]), "denied allowed");
}

#[test]
fn stored_objects_are_cached_from_the_start_and_follow_updates() {
    let stored = three().map(from_cluster);
    assert_eq!(
        verdicts(&stored, "--whole-cluster", &[]),
        "denied denied allowed"
    );

    let moved = [ingress("a", "z"), ingress("c", "z"), ingress("d", "x")];
    let old = [stored[0].clone(), stored[2].clone()];
    let edited = verdicts(&moved.map(from_cluster), "--old FILE --whole-cluster", &old);
    assert_eq!(edited, "allowed denied allowed");
}

#[test]
fn objects_with_generated_names_are_cached_apart() {
    let generated = ["x", "y", "x"].map(|class| {
        let mut object = ingress("", class);
        object["metadata"] = json!({"generateName": "web-"});
        object
    });
    assert_eq!(beside(&generated, &[]), "allowed allowed denied");
}

#[test]
fn a_replayed_dry_run_is_not_cached() {
    let replayed = [("a", true), ("b", false), ("c", false)].map(|(name, is_dry_run)| {
        let kind = json!({"group": "networking.k8s.io", "version": "v1", "kind": "Ingress"});
        let resource = json!({"group": kind["group"], "version": "v1", "resource": "ingresses"});
        let request = json!({
            "uid": "1", "kind": kind, "resource": resource, "operation": "CREATE", "userInfo": {},
            "namespace": "default", "name": name, "dryRun": is_dry_run,
            "object": from_cluster(ingress(name, "x")),
        });
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    });
    assert_eq!(beside(&replayed, &[]), "allowed allowed denied");
}

#[test]
fn an_invalid_object_is_not_cached() {
    let new = three();
    // No webhook sees this one, and no cache must either.
    let mut malformed = within("kube-system", ingress("odd", "w"));
    malformed["spec"]["rules"] = 1.into();
    let after_an_error = beside(&[malformed, new[0].clone(), new[1].clone()], &[]);
    assert_eq!(after_an_error, "invalid allowed denied");
}

#[test]
fn the_cache_never_lags_behind_try() {
    // Each is tried straight after the one that it clashes with, which the cache must have by then.
    let pairs: Vec<_> = (0..400)
        .map(|index| ingress(&format!("i{index}"), &format!("c{}", index / 2)))
        .collect();
    assert_eq!(beside(&pairs, &[]), ["allowed denied"; 200].join(" "));
}

#[test]
fn under_dev_the_cache_is_filled_if_its_role_allows() {
    needs_cluster!();
    let (project, new) = (project(), three());
    let [first, rest] = [&new[..1], &new[1..]].map(Manifest::of);
    // The server's cache may lag, so the second is tried until it has caught up.
    project.write(
        "apply.sh",
        format!(
            "kubectl create -f {first}\n\
             while kubectl create --dry-run=server -f {rest}; do sleep 0.1; done\n\
             kubectl create -f {rest}"
        ),
    );
    let ran = project.run("kb-rs dev -- sh apply.sh");
    assert_contains(&ran.stdout, "/c created");
    ran.fails("its class is taken by a");

    project.replace("src/state.rs", "verbs=list;watch", "verbs=get");
    let ran = project.run("kb-rs dev -- true");
    project.replace("src/state.rs", "verbs=get", "verbs=list;watch");
    ran.fails(
        "the server is not ready: filling the cache of ingresses: its client lacks a permission, \
         as logged above; grant it with a `+kubebuilder:rbac` marker",
    );
}
