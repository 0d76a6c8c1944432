//! The manual's way from another server's webhooks to an imported project's, and back.

use serde_json::{Value, json};

use super::assert_enforced;
use super::releases::{under_traffic, while_repeating};
use crate::manual::{blocks, page};
use crate::support::{Cluster, Project, assert_contains, items, namespaced_crd, pod};

const MARKER: &str = "// +kubebuilder:webhook:path=/pods,mutating=false,failurePolicy=fail,\
    sideEffects=None,groups=core,resources=pods,verbs=create,versions=v1,name=pods.kb.io,\
    admissionReviewVersions=v1\n";
const CRD: &str = "crd widgets.shop.example.com";
const CRD_FILE: &str = "config/crd/bases/shop.example.com_widgets.yaml";
const INJECTION: &str = "cert-manager.io/inject-ca-from";

fn crd() -> Value {
    let version = |name: &str, fields: Value| {
        let spec = json!({"type": "object", "properties": fields});
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}})
    };
    let (number, text) = (json!({"type": "integer"}), json!({"type": "string"}));
    namespaced_crd(
        "widgets.shop.example.com",
        "Widget",
        json!([
            version("v1", json!({"size": number})),
            version("v2", json!({"replicas": number, "color": text})),
        ]),
    )
}

/// An import of `go` that denies the Pods named `denied`, and calls `color` on `spec.color`.
fn ported(go: &Project, name: &str, denied: &str, color: &str) -> Project {
    let project = Project::empty(name);
    project.ok(&format!("kb-rs init --from '{}'", go.root.display()));
    let rule = format!(
        r#"match &*pod.name_any() {{ {denied} => Err(deny("no bad Pods")), _ => Ok(allow()) }}"#
    );
    let conversion = format!(
        r#"conversion.rename("spec.size", "spec.replicas"); conversion.{color}("spec.color");"#
    );
    for (path, code) in [
        ("src/webhooks/validate_core_v1_pod.rs", rule),
        ("src/api/convert_shop_example_com_widget_v1.rs", conversion),
    ] {
        let text = project.read(path);
        let (start, rest) = text.split_once("// +kb-rs:unported").unwrap();
        let end = &rest[rest.find("\n}").unwrap()..];
        project.write(path, format!("{start}{code}{end}"));
    }
    project.ok("kb-rs generate");
    project
}

/// Runs `change` while Widgets are written and read in the version that is not stored.
fn under_conversions(cluster: &Cluster, change: impl FnOnce()) {
    let (api, path) = (
        cluster.api(),
        "/apis/shop.example.com/v2/namespaces/default/widgets",
    );
    let round = || {
        let patch = json!({"spec": {"replicas": fastrand::u32(..1000)}});
        let (one, form) = (format!("{path}/busy"), "application/merge-patch+json");
        let written = api.send("PATCH", &one, form, &patch).unwrap().body;
        let list = format!("{path}?limit=500");
        let list = api.send("GET", &list, form, &Value::Null).unwrap().body;
        let read = items(&list["items"]).first().unwrap_or(&list).clone();
        let all = [written, read].into_iter();
        all.filter(|it| it["spec"] != patch["spec"]).collect()
    };
    while_repeating(round, change);
}

fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "shop.example.com/v2", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

/// Installs the CRD as kubebuilder and cert-manager leave it, and gives its `clientConfig`.
fn install_crd(cluster: &Cluster) -> Value {
    let mut config = cluster.registered()[0]["clientConfig"].clone();
    config["service"]["path"] = "/convert".into();
    let mut crd = crd();
    crd["metadata"]["annotations"] = json!({INJECTION: "incumbent-system/incumbent-serving-cert"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": config});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    cluster.feed("apply", crd).ok();
    cluster.wait_for_crds();
    for name in ["busy", "quiet"] {
        cluster
            .feed("create", widget(name, json!({"replicas": 2})))
            .ok();
    }
    config
}

#[test]
fn cutting_over_and_back_refuses_no_call_and_keeps_the_rules_on() {
    needs_cluster!();
    let go = Project::empty("go");
    go.write("go.mod", "module incumbent\n");
    go.write("main.go", MARKER);
    go.write("api/v2/hub.go", "package v2\nfunc (*Widget) Hub() {}\n");
    go.write(CRD_FILE, crd().to_string());
    // To the API server, a Go server is only its configurations and its answers.
    let old = ported(&go, "incumbent", r#""bad""#, "discard");
    let new = ported(&go, "successor", r#""bad" | "slip""#, "keep");
    for name in ["good", "bad"] {
        new.write(
            &format!("samples/{name}.json"),
            pod(name, "app:1").to_string(),
        );
    }

    let cluster = Cluster::start();
    cluster.install(&old);
    let (at_first, first_converter) = (cluster.registered(), install_crd(&cluster));
    let converter = || cluster.get(CRD)["spec"]["conversion"]["webhook"]["clientConfig"].take();
    let injection = || cluster.get(CRD)["metadata"]["annotations"][INJECTION].take();
    cluster.load_image(&new, "1");
    let manual = page("docs/kubebuilder.md")
        .replace("../shop-operator", go.root.to_str().unwrap())
        .replace("secret webhook-", "secret shop-webhook-")
        .replace("shop-", "incumbent-");
    let section = manual.split("## Cutting over").nth(1).unwrap();
    let steps = Vec::from_iter(blocks(section).into_iter().map(|(.., code)| code));
    let [
        record,
        rehearse,
        switch,
        compare,
        back,
        record_widgets,
        compare_widgets,
        kept,
        convert_back,
        unguard,
    ] = steps[..]
    else {
        panic!("the manual has other steps");
    };
    let answers = record.lines().next().unwrap();
    let follow = |step: &str| {
        new.write("step.sh", format!("{answers}\n{step}"));
        cluster.run_in(&new, "bash -e step.sh")
    };
    let bad = pod("bad", "app:1");
    let in_use = |change: &dyn Fn()| {
        under_conversions(&cluster, || {
            under_traffic(&cluster, Some((&bad, "no bad Pods")), || {
                change();
                cluster.api().wait_for_admission().unwrap();
            });
        });
    };

    follow(record).ok();
    follow(record_widgets).ok();
    assert_contains(&new.read("go.txt"), "name: good");
    assert_contains(&new.read("go.txt"), "no bad Pods");
    assert_eq!(follow(rehearse).ok(), "");
    follow("make install").fails("another server converts widgets.shop.example.com");
    in_use(&|| {
        follow("make deploy IMG=successor:1").ok();
        follow(switch).ok();
        cluster
            .run_in(&go, &format!("kubectl apply -f {CRD_FILE}"))
            .ok();
        // kubectl must not make this project the owner of the rest of the CRD.
        for _ in 0..2 {
            let again = follow("make deploy IMG=successor:1");
            assert!(!again.stderr.contains("Warning"), "{}", again.stderr);
            again.ok();
        }
    });
    assert_eq!(converter()["service"]["namespace"], "successor-system");
    assert_eq!(injection(), Value::Null);
    assert_eq!(cluster.registered().len(), 1);
    assert_eq!(follow(compare).ok(), "");
    new.write("samples/slip.json", pod("slip", "app:1").to_string());
    follow(compare).fails("slip.json");
    let differences = follow(compare_widgets).exits(1).stdout;
    let changed = differences.matches("resourceVersion").count();
    assert_eq!(changed, 2, "only the busy one differs: {differences}");

    cluster
        .feed("create", widget("red", json!({"color": "red"})))
        .ok();
    assert_contains(&follow(kept).ok(), " red ");
    cluster.kubectl("delete widget red").ok();
    assert_eq!(follow(kept).exits(1).stdout, "");

    in_use(&|| {
        follow(convert_back).ok();
        follow(back).ok();
        follow(unguard).ok();
    });
    assert_eq!(cluster.registered(), at_first);
    assert_eq!(converter(), first_converter);
    assert_eq!(injection(), "incumbent-system/incumbent-serving-cert");
    let guards = cluster.get("validatingadmissionpolicies -l kb-rs-guards");
    assert_eq!(guards["items"], json!([]));
    assert_enforced(&cluster);
    cluster
        .feed("create --dry-run=server", pod("slip", "app:1"))
        .ok();
}
