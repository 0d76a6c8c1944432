//! Plans for small releases. The end-to-end tests take such plans on a real API server.

use serde_json::{Value, json};

use super::objects::{PATHS_VARIABLE, Server};
use super::step::Action;
use super::*;

fn webhook(name: &str, path: &str, resources: &[&str]) -> Value {
    let service = json!({"namespace": "system", "name": "hooks", "path": path});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": resources});
    json!({"name": name, "clientConfig": {"service": service}, "rules": [rule]})
}

fn configuration(webhooks: &[Value]) -> Value {
    json!({"kind": "MutatingWebhookConfiguration", "metadata": {"name": "hooks"}, "webhooks": webhooks})
}

fn release(objects: &[Value]) -> Release {
    let metadata = json!({"namespace": "system", "name": "hooks"});
    let containers = json!([{"name": "proxy"}, {"name": "renamed", "args": ["--webhook-port=1"]}]);
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": containers}});
    let server = [
        json!({"kind": "Deployment", "metadata": metadata, "spec": {"template": template}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": {"a": "b"}}}),
    ];
    Release::new("hooks", [&server, objects].concat()).unwrap()
}

fn upgrade(old: &[Value], new: &[Value]) -> anyhow::Result<Vec<Step>> {
    let mut old = old.to_vec();
    old.iter_mut()
        .for_each(|it| it["clientConfig"]["caBundle"] = "Q0E=".into());
    let release = release(&[configuration(new)]);
    let installed = Installed {
        deployment: Some(release.server.deployment.clone()),
        configurations: vec![configuration(&old)],
        ..Installed::default()
    };
    plan::deploy(&release, &installed)
}

fn purposes(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| step.purpose.as_str()).collect()
}

fn applied(step: &Step) -> &Value {
    let Action::Apply { objects, .. } = &step.action else {
        panic!("{step} is no apply");
    };
    objects.last().unwrap()
}

#[test]
fn an_unchanged_registration_needs_no_extra_step() {
    let same = [webhook("a", "/a", &["pods"])];
    assert_eq!(
        purposes(&upgrade(&same, &same).unwrap()),
        [
            "Apply the server, and what it needs",
            "Wait for the rollout",
            "Register the webhooks"
        ]
    );
}

#[test]
fn calls_are_withdrawn_before_the_rollout_and_added_after_it() {
    let pods = |name, path| webhook(name, path, &["pods"]);
    let old = [
        pods("gone", "/gone"),
        pods("moved", "/old"),
        pods("was", "/same"),
        webhook("less", "/less", &["pods", "secrets"]),
    ];
    let new = [
        pods("moved", "/new"),
        pods("is", "/same"),
        pods("less", "/less"),
    ];
    let steps = upgrade(&old, &new).unwrap();
    assert_eq!(
        purposes(&steps),
        [
            "Stop the calls that the new server will not answer, to gone, less",
            "Apply the server, and what it needs",
            "Wait for the rollout",
            "Wait for the old replicas to stop taking calls",
            "Register the new webhooks as fail-open",
            "Let the API server trust them",
            "Unregister the old names was",
            "Register the webhooks",
        ]
    );
    let server = Server::new(applied(&steps[1]), "", &[]).unwrap();
    assert_eq!(
        server.variable(PATHS_VARIABLE),
        Some("/less /new /old=/new /same")
    );
    let staged = applied(&steps[4])["webhooks"].as_array().unwrap().iter();
    let policies: Vec<_> = staged
        .map(|it| json!([it["name"], it["failurePolicy"]]))
        .collect();
    assert_eq!(
        json!(policies),
        json!([
            ["moved", null],
            ["is", "Ignore"],
            ["less", null],
            ["was", null]
        ])
    );
    assert_eq!(*applied(&steps[7]), configuration(&new));
}

/// The steps from one set of webhooks to another. In each, `both` is a bundle of those `members`.
fn regroup(old: (&[&str], &[&str]), new: (&[&str], &[&str])) -> Vec<Step> {
    let memberships = Vec::from_iter(new.1.iter().map(|it| format!("/both+/{it}"))).join(" ");
    let [mut old, new] = [old, new].map(|(names, members)| {
        let webhooks = names
            .iter()
            .map(|it| webhook(it, &format!("/{it}"), &["pods"]));
        let members = members
            .iter()
            .map(|it| json!({"name": it, "path": format!("/{it}")}));
        let mut configuration = configuration(&Vec::from_iter(webhooks));
        let roster = json!({"both": Vec::from_iter(members)});
        configuration["metadata"]["annotations"]["kb-rs-bundles"] = roster.to_string().into();
        configuration
    });
    for webhook in old["webhooks"].as_array_mut().unwrap() {
        webhook["clientConfig"]["caBundle"] = "Q0E=".into();
    }
    let mut release = release(&[new]);
    release.server.container_mut()["env"] = json!([{"name": PATHS_VARIABLE, "value": memberships}]);
    let installed = Installed {
        deployment: Some(release.server.deployment.clone()),
        configurations: vec![old],
        ..Installed::default()
    };
    plan::deploy(&release, &installed).unwrap()
}

#[test]
fn a_webhook_that_joins_a_bundle_stays_until_no_old_replica_is_left() {
    let steps = regroup((&["both", "b"], &["a"]), (&["both"], &["a", "b"]));
    assert_eq!(
        purposes(&steps)[1..],
        [
            "Wait for the rollout",
            "Wait for the old replicas to stop taking calls",
            "Register the new webhooks as fail-open",
            "Let the API server trust them",
            "Unregister the old names b",
            "Register the webhooks",
        ]
    );
    let server = Server::new(applied(&steps[0]), "", &[]).unwrap();
    assert_eq!(
        server.variable(PATHS_VARIABLE),
        Some("/both /both+/a /both+/b")
    );
}

#[test]
fn a_bundle_is_taken_apart_only_for_a_handler_that_lives_on_elsewhere() {
    let whole = (&["both"][..], &["a", "b"][..]);
    let steps = regroup(whole, (&["both", "b"], &["a"]));
    let steps = purposes(&steps);
    assert!(
        steps[0].ends_with("unbundled.a, unbundled.b, both"),
        "{steps:?}"
    );
    assert!(steps.contains(&"Unregister the old names unbundled.a, unbundled.b"));
    assert_eq!(regroup(whole, (&["both"], &["a"])).len(), 3);
}

#[test]
fn a_path_cannot_pass_from_one_webhook_to_another() {
    let [a, b, swapped_a, swapped_b] = [("a", "/1"), ("b", "/2"), ("a", "/2"), ("b", "/1")]
        .map(|(name, path)| webhook(name, path, &["pods"]));
    let error = upgrade(&[a, b], &[swapped_a, swapped_b]).unwrap_err();
    assert!(
        error.to_string().contains("the path /1 passes from a to b"),
        "{error}"
    );
}

#[test]
fn a_version_goes_before_the_rollout_unless_it_is_stored() {
    let crd = |versions: &[&str], stored: &[&str]| {
        let versions: Vec<_> = versions.iter().map(|name| json!({"name": name})).collect();
        json!({
            "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.a.b"},
            "spec": {"names": {}, "versions": versions}, "status": {"storedVersions": stored},
        })
    };
    let plan = |stored| {
        let installed = Installed {
            crds: vec![crd(&["v1", "v2"], stored)],
            ..Installed::default()
        };
        plan::deploy(&release(&[crd(&["v1"], &[])]), &installed)
    };
    let steps = plan(&["v1"]).unwrap();
    assert!(
        matches!(&steps[0].action, Action::Patch { patch, .. } if patch["spec"]["versions"] == json!([{"name": "v1"}]))
    );
    let error = plan(&["v1", "v2"]).unwrap_err();
    assert!(error.to_string().contains("may be stored as v2"), "{error}");
}

#[test]
fn only_a_fail_closed_webhook_that_sees_a_critical_pod_is_a_lock_out() {
    let daemon_set = |namespace, spec| json!({"metadata": {"namespace": namespace, "name": "agent"}, "spec": {"template": {"spec": spec}}});
    let agents = NodeAgents {
        daemon_sets: vec![
            daemon_set("calico", json!({"priorityClassName": "system-node-critical"})),
            daemon_set("flannel", json!({"volumes": [{"hostPath": {"path": "/etc/cni/net.d"}}]})),
            daemon_set("logs", json!({})),
        ],
        namespaces: (["calico", "flannel", "logs"].iter())
            .map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"is": name}}}))
            .collect(),
    };
    let exempting = |change: Value| {
        let mut webhook = webhook("a", "/a", &["pods"]);
        json_patch::merge(&mut webhook, &change);
        let found = lock_outs(
            &release(&[configuration(&[webhook])]),
            &agents,
            &["kube-system".parse().unwrap()],
        );
        Some(
            found
                .unwrap()?
                .split("--exempt-namespaces ")
                .nth(1)?
                .split('`')
                .next()?
                .to_owned(),
        )
    };
    assert_eq!(exempting(json!({})).unwrap(), "kube-system,calico,flannel");
    assert_eq!(
        exempting(json!({"namespaceSelector": {"matchLabels": {"is": "calico"}}})).unwrap(),
        "kube-system,calico"
    );
    let condition = json!([{"name": "a", "expression": "request.namespace != 'calico'"}]);
    assert_eq!(
        exempting(json!({"matchConditions": condition})).unwrap(),
        "kube-system,flannel"
    );
    assert_eq!(exempting(json!({"failurePolicy": "Ignore"})), None);
    assert_eq!(
        exempting(json!({"objectSelector": {"matchLabels": {"inject": "yes"}}})),
        None
    );
}
