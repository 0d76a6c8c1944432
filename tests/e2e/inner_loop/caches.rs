//! A rule that reads the manual's cache gets the same verdicts from `try` as from a cluster.

use serde_json::{Value, json};

use super::{Manifest, within};
use crate::manual::{blocks, page};
use crate::support::{Project, assert_contains, documents, items};

/// It does not leave out the Ingress itself, which a creation must not find anyway.
const RULE: &str = r#"let class = |it: &Ingress| it.spec.clone()?.ingress_class_name;
    let others = state.ingresses.snapshot();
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
    project
}

#[test]
fn a_cache_holds_what_a_cluster_would() {
    needs_cluster!();
    let project = project_with_cache();
    let verdicts = |objects: &[Value], flag: &str, others: &[Value]| {
        let (file, others) = (Manifest::of(objects), Manifest::of(others));
        let flag = flag.replace("FILE", &others.to_string());
        let ran = project.run(&format!("kb-rs try -o json -f {file} {flag}"));
        assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
        let report = documents(&ran.stdout).remove(0);
        let each = items(&report["objects"]).iter();
        Vec::from_iter(each.map(|it| it["verdict"].as_str().unwrap())).join(" ")
    };
    let beside = |objects: &[Value], others: &[Value]| {
        verdicts(objects, "--with FILE --whole-cluster", others)
    };
    let new = [ingress("a", "x"), ingress("b", "x"), ingress("c", "y")];
    assert_eq!(verdicts(&new[..1], "", &[]), "undetermined");
    assert_eq!(beside(&new, &[]), "allowed denied allowed");
    assert_eq!(beside(&new, &new[2..]), "allowed denied allowed");
    assert_eq!(beside(&new[1..], &new[..1]), "denied allowed");
    let stored = new.clone().map(from_cluster);
    assert_eq!(
        verdicts(&stored, "--whole-cluster", &[]),
        "denied denied allowed"
    );

    let moved = [ingress("a", "z"), ingress("c", "z"), ingress("d", "x")];
    let old = [stored[0].clone(), stored[2].clone()];
    let edited = verdicts(&moved.map(from_cluster), "--old FILE --whole-cluster", &old);
    assert_eq!(edited, "allowed denied allowed");

    let generated = ["x", "y", "x"].map(|class| {
        let mut object = ingress("", class);
        object["metadata"] = json!({"generateName": "web-"});
        object
    });
    assert_eq!(beside(&generated, &[]), "allowed allowed denied");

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

    // No webhook sees this one, and no cache must either.
    let mut malformed = within("kube-system", ingress("odd", "w"));
    malformed["spec"]["rules"] = 1.into();
    let after_an_error = beside(&[malformed, new[0].clone(), new[1].clone()], &[]);
    assert_eq!(after_an_error, "invalid allowed denied");

    // Each is tried straight after the one that it clashes with, which the cache must have by then.
    let pairs: Vec<_> = (0..400)
        .map(|index| ingress(&format!("i{index}"), &format!("c{}", index / 2)))
        .collect();
    assert_eq!(beside(&pairs, &[]), ["allowed denied"; 200].join(" "));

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
    project.run("kb-rs dev -- true").fails(
        "the server is not ready: filling the cache of ingresses: its client is refused, as logged above; \
         grant that with a `+kubebuilder:rbac` marker",
    );
}
