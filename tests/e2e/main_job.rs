//! `init`, `create webhook`, and a real API server calling the result.

use std::os::unix::process::CommandExt;

use kb_rs::cluster::{Process, free_ports, wait_until};
use serde_json::json;

use crate::support::{Cluster, Project, assert_contains, command, deployment, http_get, pod};

#[test]
fn new_webhooks_get_kubebuilders_paths_and_markers() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --group apps --kind Deployment");
    project.ok("kb-rs create webhook --group core --kind Pod");
    let expected = [
        ("/mutate--v1-pod", ""),
        ("/mutate-apps-v1-deployment", "apps"),
        ("/validate--v1-pod", ""),
        ("/validate-apps-v1-deployment", "apps"),
    ];
    assert_eq!(project.webhooks().len(), expected.len());
    for (webhook, (path, group)) in project.webhooks().iter().zip(expected) {
        assert_eq!(
            (
                &webhook["clientConfig"]["service"]["path"],
                &webhook["rules"][0]["apiGroups"]
            ),
            (&json!(path), &json!([group]))
        );
    }
    let marker = project.read("src/webhooks/validate_core_v1_pod.rs");
    assert_contains(
        &marker,
        "path=/validate--v1-pod,mutating=false,failurePolicy=fail,sideEffects=None,groups=\"\",",
    );
    assert_contains(
        &project.read("src/webhooks/mutate_apps_v1_deployment.rs"),
        "path=/mutate-apps-v1-deployment,mutating=true,failurePolicy=fail,sideEffects=None,groups=apps,",
    );
}

#[test]
fn a_new_project_is_clean_and_its_rules_are_enforced() {
    let project = Project::init("main-job", "");
    assert_contains(&project.assert_clean(), "1 passed");
    project.build();

    project.ok("kb-rs create webhook --group apps --kind Deployment");
    project.ok("kb-rs create webhook --group core --kind Pod");
    assert_contains(&project.assert_clean(), "7 passed");

    for (module, object) in [("apps_v1_deployment", "deployment"), ("core_v1_pod", "pod")] {
        project.write_rule(
            &format!("mutate_{module}"),
            &format!(r#"{object}.labels_mut().insert("checked".into(), "yes".into());"#),
        );
        project.write_rule(&format!("validate_{module}"), &format!(r#"if {object}.name_any() == "bad" {{ return Err(deny("no bad {object}s here")); }}"#));
    }

    needs_cluster!();
    let cluster = Cluster::start();
    cluster.install(&project);
    for (kind, make) in [
        ("deployment", deployment as fn(&str, &str) -> _),
        ("pod", pod),
    ] {
        cluster.feed("apply", make("good", "app:1")).ok();
        assert_eq!(
            cluster.get(&format!("{kind} good"))["metadata"]["labels"]["checked"],
            "yes"
        );
        cluster.feed("apply", make("bad", "app:1")).fails(&format!(
            ".main-job.example.com\" denied the request: no bad {kind}s here"
        ));
    }
    for path in ["/validate--v1-pod", "/validate-apps-v1-deployment"] {
        assert_eq!(
            cluster.metric(&format!(
                r#"kb_webhook_requests_total{{webhook="{path}",outcome="denied"}}"#
            )),
            1.0
        );
    }

    // An edited path fails the project's tests until it is generated, then moves the route with it.
    project.replace(
        "src/webhooks/validate_core_v1_pod.rs",
        "path=/validate--v1-pod",
        "path=/check-pods",
    );
    assert_contains(
        &project.run("make test").fails("run `kb-rs generate`"),
        "path=/check-pods",
    );
    project.ok("kb-rs generate");
    project.ok("make test");
    cluster.load_image(&project, "2");
    cluster.run_in(&project, "make deploy IMG=main-job:2").ok();
    crate::support::eventually("the old replicas to end", || {
        cluster.node().replicas.len() == 2
    });
    cluster.wait_for_webhooks(2);
    cluster
        .feed("apply", pod("bad", "app:1"))
        .fails("no bad pods here");
    assert_eq!(
        cluster.metric(r#"kb_webhook_requests_total{webhook="/check-pods",outcome="denied"}"#),
        1.0
    );
}

#[test]
fn make_run_serves_a_fresh_scaffold_with_no_certificate_to_make() {
    let [webhook, health, metrics] = free_ports().unwrap();
    let ports = format!("--webhook-port {webhook} --health-port {health} --metrics-port {metrics}");
    let project = Project::init("make-run", &ports);
    project.build();

    let mut make = command(&project.root, "make run");
    let mut running = Process::start(make.process_group(0), &project.root.join("log")).unwrap();
    // Readiness means that a handshake would succeed.
    let ready = wait_until("the server", || {
        running.ensure_running()?;
        Ok(http_get(health, "/readyz").is_ok())
    });
    project.run(&format!("bash -c 'kill -- -{}'", running.child().id()));
    ready.unwrap();
    assert_contains(&running.log(), &format!("127.0.0.1:{webhook}"));
}
