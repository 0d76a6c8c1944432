//! The policy file: settings, modes and exceptions.

use std::fs;

use k8s_openapi::api::core::v1::Pod;
use kb_runtime::prelude::*;
use kb_runtime::testing::{Outcome, Webhook};
use kb_runtime::{Routes, Startup};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::process::{Server, eventually};
use crate::support::{assert_contains, creation, pod};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    team: String,
    limits: Vec<Limit>,
}

#[derive(Deserialize)]
struct Limit {
    most: u8,
}

async fn refuse(_: &DynamicObject, request: &Request<DynamicObject>, _: &()) -> Verdict {
    let settings: &Settings = request.settings();
    let most: Vec<_> = settings.limits.iter().map(|it| it.most).collect();
    Err(deny_fields([FieldError::invalid(
        "spec.size",
        format!("ask {:?} for {most:?}", settings.team),
    )]))
}

async fn label(pod: &mut Pod, _: &Request<Pod>, _: &()) -> Verdict {
    pod.labels_mut().insert("seen".into(), "yes".into());
    Ok(allow())
}

fn webhook<H: 'static>(handler: H, policy: &str) -> Webhook<()> {
    let routes = Routes::new()
        .validating("/refuse", refuse)
        .named(&["refuse.test.example.com"])
        .mutating("/label", label)
        .named(&["label.test.example.com"])
        .validating("/lax", refuse)
        .warn_only()
        .named(&["lax.test.example.com"])
        .with_settings::<Settings>();
    Webhook::new(handler, routes, async |_: Startup| Ok(())).with_policy(policy)
}

fn object(kind: &str, name: &str, owner: Option<(&str, &str)>) -> Value {
    let version = |kind| match kind {
        "Pod" => "v1",
        "Job" | "CronJob" => "batch/v1",
        _ => "apps/v1",
    };
    let owners = owner.map(|(kind, name)| {
        json!([{"apiVersion": version(kind), "kind": kind, "name": name, "uid": name, "controller": true}])
    });
    let template = json!({"template": {"spec": {"hostname": "a"}}});
    json!({
        "apiVersion": version(kind), "kind": kind,
        "metadata": {"name": name, "namespace": "shop", "uid": name, "ownerReferences": owners},
        "spec": if kind == "CronJob" { json!({"jobTemplate": {"spec": template}}) } else { template },
    })
}

fn exception(webhook: &str, subject: &str, until: &str) -> String {
    format!("exceptions:\n- {{webhook: {webhook}, {subject}, until: {until}, reason: moving}}")
}

#[tokio::test]
async fn settings_are_the_files_or_the_default() {
    let web = object("Pod", "web", None);
    webhook(refuse, "# nothing")
        .create(&web)
        .await
        .assert_denied(r#"ask "" for []"#);
    let policy = "\u{feff}---\r\nsettings:\r\n  team: shop\r\n  limits: [{most: 2}]\r\n---\r\n";
    webhook(refuse, policy)
        .create(&web)
        .await
        .assert_denied(r#"ask "shop" for [2]"#);
}

#[tokio::test]
async fn a_mode_relaxes_one_webhook() {
    let web = object("Pod", "web", None);
    let policy = "webhooks: {refuse: {mode: warn}, label.test.example.com: {mode: off}}";
    let warned = webhook(refuse, policy).create(&web).await;
    warned
        .assert_allowed()
        .assert_warned("would be denied: spec.size: ");
    assert!(warned.audit_annotations().contains_key("would-deny"));
    webhook(label, policy).create(&web).await.assert_unchanged();
    let off = webhook(refuse, "webhooks: {refuse: {mode: 'Off'}}")
        .create(&web)
        .await;
    assert!(off.assert_allowed().warnings().is_empty());
}

#[test]
fn a_mistake_has_its_line_and_its_fix() {
    let with_exception = |subject, until| {
        format!(
            "{}\n- webhook: refuse\n  {subject}\n  until: {until}\n  reason: b",
            exception("refuse", "namespace: a", "2027-01-01")
        )
    };
    for (policy, mistake) in [
        (
            "settings: {}\nwebhook: {}",
            "2: unknown field `webhook`; write one of `settings`",
        ),
        (
            "webhooks:\n  refuse: {mode: warn}\n  refuze: {mode: warn}",
            "3: there is no webhook refuze; did you mean refuse?",
        ),
        (
            "webhooks:\n  refuse:\n    mode: audit",
            "3: \"audit\" is not a mode; write enforce, warn or off",
        ),
        (
            "webhooks:\n  label: {mode: warn}",
            "2: label is a mutator, and cannot only warn",
        ),
        (
            "webhooks:\n  lax: {mode: enforce}",
            "2: a policy can only relax a webhook",
        ),
        (
            "settings:\n  team: a\n  limits:\n  - most: many",
            "4: invalid type: string \"many\"; write u8",
        ),
        (
            "settings:\n  limits:\n  - most: 1\n    least: 0",
            "4: unknown setting `least`",
        ),
        (
            &with_exception("namespace: a", "2027-02-30"),
            "5: \"2027-02-30\" is not a date",
        ),
        (
            &with_exception("kind: Pod", "2027-01-01"),
            "3: this exception does not say what it is for",
        ),
        (
            "settings: {}\n---\nwebhooks: {}",
            "1: it has several documents",
        ),
        ("settings:\n  a: [\n\tb: }", "3: this is not valid YAML"),
    ] {
        let panic = std::panic::catch_unwind(|| drop(webhook(refuse, policy))).unwrap_err();
        assert_contains(
            panic.downcast_ref::<String>().unwrap(),
            &format!("on line {mistake}"),
        );
    }
}

#[tokio::test]
async fn an_exception_covers_its_object_until_its_last_day_ends() {
    let day = |days: i64| {
        let time = k8s_openapi::jiff::Timestamp::now()
            + k8s_openapi::jiff::SignedDuration::from_hours(24 * days);
        time.strftime("%F").to_string()
    };
    let legacy = "namespace: shop, kind: Pod, name: legacy";
    let create = async |subject, until: &str, object| {
        webhook(refuse, &exception("refuse", subject, until))
            .create(object)
            .await
    };
    let mut generated = object("Pod", "", None);
    generated["metadata"]["generateName"] = "legacy".into();

    let excepted = create(legacy, &day(1), object("Pod", "legacy", None)).await;
    excepted
        .assert_allowed()
        .assert_warned("Pod shop/legacy is excepted from refuse until ");
    assert_contains(
        &excepted.audit_annotations()["exception"],
        "(moving); otherwise this would be denied: ",
    );
    create("namespace: shop", &day(1), object("Job", "any", None))
        .await
        .assert_allowed();
    for (subject, until, object) in [
        (legacy, day(-1), object("Pod", "legacy", None)),
        (legacy, day(1), object("Pod", "legacy-2", None)),
        (legacy, day(1), object("Job", "legacy", None)),
        (legacy, day(1), generated),
        (
            "kind: Pod, name: legacy",
            day(1),
            object("Pod", "legacy", None),
        ),
        ("namespace: bank", day(1), object("Pod", "legacy", None)),
    ] {
        create(subject, &until, object).await.assert_denied("ask");
    }

    let spared = webhook(label, &exception("label", legacy, &day(1)))
        .create(object("Pod", "legacy", None))
        .await;
    spared
        .assert_unchanged()
        .assert_warned("otherwise this would be changed");
}

#[tokio::test]
async fn an_exception_follows_only_what_the_controllers_make() {
    for (top, middle, top_controller, middle_controller) in [
        ("Deployment", "ReplicaSet", "deployment", "replicaset"),
        ("CronJob", "Job", "cronjob", "job"),
    ] {
        let policy = exception(
            "refuse",
            &format!("namespace: shop, kind: {top}, name: legacy"),
            "9999-01-01",
        );
        let made = object(middle, "made", Some((top, "legacy")));
        let mut forged = object(middle, "forged", Some((top, "legacy")));
        forged["spec"]["template"]["spec"]["hostname"] = "other".into();
        let stored = json!({"kind": "List", "items": [object(top, "legacy", None), made, forged, object(middle, "legacy-1", None)]});
        let by = |controller: &str| {
            let user = format!("system:serviceaccount:kube-system:{controller}-controller");
            webhook(refuse, &policy)
                .with_objects(&stored)
                .as_user(&user, [])
        };
        let pod_of = |owner| object("Pod", "pod", Some((middle, owner)));
        let is_excepted =
            |outcome: Outcome| outcome.is_allowed() || !outcome.assert_denied("ask").is_denied();

        assert!(is_excepted(by(top_controller).create(&made).await));
        assert!(is_excepted(by(top_controller).update(&made, &made).await));
        assert!(is_excepted(
            by(middle_controller).create(pod_of("made")).await
        ));
        assert!(!is_excepted(by("some").create(&made).await));
        assert!(!is_excepted(by("some").create(pod_of("made")).await));
        assert!(!is_excepted(
            by(middle_controller).create(pod_of("forged")).await
        ));
        assert!(!is_excepted(
            by(middle_controller).create(pod_of("legacy-1")).await
        ));
        let unknown = by(middle_controller).create(pod_of("gone")).await;
        unknown
            .assert_denied("ask")
            .assert_warned("cannot tell whether an exception applies");
    }
}

#[test]
fn the_server_follows_the_file_and_keeps_the_last_good_one() {
    let server = Server::launch(|command, folder, authority| {
        authority.issue().mount(folder);
        command
            .arg("--webhook-cert-path")
            .arg(folder)
            .arg("--policy=policy.yaml");
    });
    let write = |text| fs::write(server.folder().join("policy.yaml"), text).unwrap();
    let is_allowed = || {
        let mut review = creation(pod(json!({})));
        review["request"]["userInfo"] = json!({"username": "alice"});
        server.post("/never", &review.to_string()).json()["response"]["allowed"] == true
    };
    let has_metric = |line: &str| server.metrics().contains(line);
    let is_unready = || {
        server
            .readiness()
            .body
            .contains("the policy file cannot be used")
    };
    server.logged("cannot read policy.yaml");
    assert!(is_unready());
    write("webhooks: 1");
    assert_contains(
        &server.logged("policy.yaml:1").to_string(),
        "waiting for a good policy",
    );
    assert!(is_unready());

    write("");
    server.wait_until_ready();
    assert!(!is_allowed());
    let denial = server.logged("\"denied\"");
    assert_eq!(
        [&denial["webhook"], &denial["kind"], &denial["reason"]],
        ["/never", "Pod", "never"]
    );
    assert!(
        denial["user"] == "alice" && denial["name"].is_string(),
        "{denial}"
    );

    write("webhooks: {never: {mode: warn}}");
    eventually("the new mode", || is_allowed().then_some(()));
    write("webhooks:\n  nver: {mode: enforce}");
    assert_contains(
        &server.logged("keeping the last good policy").to_string(),
        "policy.yaml:2: there is no webhook nver",
    );
    assert!(is_allowed() && has_metric("kb_webhook_policy_error 1"));

    write("exceptions: [{webhook: never, namespace: shop, until: 9999-01-01, reason: moving}]");
    eventually("the mended file", || {
        has_metric("kb_webhook_policy_error 0").then_some(())
    });
    assert!(is_allowed());
    assert!(has_metric(
        r#"kb_webhook_decisions_total{webhook="/never",outcome="excepted",kind="Pod",operation="CREATE"} 1"#
    ));
}

#[test]
fn metrics_hold_a_bounded_number_of_kinds() {
    let server = Server::start(&[]);
    for kind in (0..100)
        .map(|index| format!("Kind{index}"))
        .chain(["a\"b".into()])
    {
        let mut review = creation(pod(json!({})));
        review["request"]["kind"]["kind"] = kind.into();
        server.post("/never", &review.to_string());
    }
    let page = server.metrics();
    assert_eq!(
        page.matches("kb_webhook_decisions_total{").count(),
        33,
        "{page}"
    );
    assert_contains(&page, r#"kind="other",operation="CREATE"} 69"#);
}
