//! The manual's way from another server's webhooks to an imported project's, and back.

use super::releases::under_traffic;
use super::{assert_enforced, with_webhooks};
use crate::manual::{blocks, page};
use crate::support::{Cluster, Project, assert_contains, pod};

#[test]
fn cutting_over_and_back_refuses_no_write_and_keeps_the_rules_on() {
    needs_cluster!();
    // To the API server, a Go server is only its configurations and its answers.
    let old = with_webhooks("incumbent", "");
    let (go, new) = (Project::empty("go"), Project::empty("successor"));
    go.write("go.mod", "module incumbent\n");
    go.write(
        "main.go",
        old.marker("src/webhooks/validate_core_v1_pod.rs"),
    );
    new.ok(&format!("kb-rs init --from '{}'", go.root.display()));
    let stub = "src/webhooks/validate_core_v1_pod.rs";
    new.replace(stub, "// +kb-rs:unported", "");
    new.replace(
        stub,
        r#"Err(deny("this webhook is not ported from Go yet"))"#,
        r#"match &*pod.name_any() { "bad" | "slip" => Err(deny("no bad Pods")), _ => Ok(allow()) }"#,
    );
    new.ok("kb-rs generate");
    for name in ["good", "bad"] {
        new.write(
            &format!("samples/{name}.json"),
            pod(name, "app:1").to_string(),
        );
    }

    let cluster = Cluster::start();
    cluster.install(&old);
    let at_first = cluster.registered();
    cluster.load_image(&new, "1");
    let manual = page("docs/kubebuilder.md").replace("/shop-", "/incumbent-");
    let section = manual.split("## Cutting over").nth(1).unwrap();
    let [record, switch, compare, back] = blocks(section)[..] else {
        panic!("the manual has other steps");
    };
    let answers = record.2.lines().next().unwrap();
    let follow = |step: &str| {
        new.write("step.sh", format!("{answers}\n{step}"));
        cluster.run_in(&new, "bash -e step.sh")
    };
    let bad = pod("bad", "app:1");
    let enforced = Some((&bad, "no bad Pods"));

    follow(record.2).ok();
    assert_contains(&new.read("go.txt"), "name: good");
    assert_contains(&new.read("go.txt"), "no bad Pods");
    under_traffic(&cluster, enforced, || {
        follow("make deploy IMG=successor:1").ok();
        follow(switch.2).ok();
        cluster.api().wait_for_admission().unwrap();
    });
    assert_eq!(cluster.registered().len(), 1);
    assert_eq!(follow(compare.2).ok(), "");
    new.write("samples/slip.json", pod("slip", "app:1").to_string());
    follow(compare.2).fails("slip.json");

    under_traffic(&cluster, enforced, || {
        follow(back.2).ok();
        cluster.api().wait_for_admission().unwrap();
    });
    assert_eq!(cluster.registered(), at_first);
    assert_enforced(&cluster);
    cluster
        .feed("create --dry-run=server", pod("slip", "app:1"))
        .ok();
}
