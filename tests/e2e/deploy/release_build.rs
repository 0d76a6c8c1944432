//! A server built with the scaffold's release profile, and with a second rustls provider.

use serde_json::json;

use crate::support::{Cluster, Project, assert_contains, eventually, pod, projects_target};

/// Optimising would take minutes, and bears on neither panics nor providers.
const CARGO: &str = "env CARGO_PROFILE_RELEASE_OPT_LEVEL=0 cargo";

fn project() -> Project {
    let project = Project::init("released", "");
    for line in [
        "create api --group shop --version v1 --kind Widget --make=false",
        "create api --group shop --version v2 --kind Widget --make=false",
        "create webhook --kind Widget --version v2 --conversion --spoke v1",
        "create webhook --kind Pod --programmatic-validation",
    ] {
        project.ok(&format!("kb-rs {line}"));
    }
    project.write_rule(
        "validate_core_v1_pod",
        r#"pod.labels().get("team").unwrap();"#,
    );
    project.replace(
        "src/api/convert_shop_example_com_widget_v1.rs",
        "// TODO(user)",
        r#"let number = |text: String| Ok(text.parse::<u8>().unwrap().to_string());
        conversion.convert("spec.foo", "spec.foo", number, number); //"#,
    );
    project.share_builds();
    project.ok("kb-rs generate");
    project.ok("cargo add rustls@0.23 --no-default-features --features aws_lc_rs");
    project
}

#[test]
fn it_serves_and_outlives_its_panics() {
    needs_cluster!();
    let project = project();
    project.ok(&format!("{CARGO} build --release"));
    let rustls = project.ok("cargo tree --package rustls --depth 0 --format {f}");
    assert!(
        rustls.contains("aws_lc_rs") && rustls.contains("ring"),
        "{rustls}"
    );

    // The replicas' client issues their certificate, so both ends of TLS must find a provider.
    let cluster = Cluster::start();
    let server = projects_target().join("release/released");
    cluster
        .node()
        .images
        .insert("released:latest".into(), server);
    cluster.run_in(&project, "kb-rs deploy").ok();
    cluster.wait_for_webhooks(2);
    let create_widget = |foo: &str| {
        let widget = json!({
            "apiVersion": "shop.example.com/v2",
            "kind": "Widget",
            "metadata": {"generateName": "widget-"},
            "spec": {"foo": foo},
        });
        cluster.feed("create", widget)
    };
    eventually("conversion", || create_widget("1").status == 0);
    let failures = |path: &str| {
        cluster.metric(&format!(
            r#"kb_webhook_requests_total{{webhook="{path}",outcome="failed"}}"#
        ))
    };

    create_widget("many").fails("the conversion function panicked at src/api/convert_");
    assert!(failures("/convert") >= 1.0);
    create_widget("2").ok();

    let mut web = pod("web", "app:1");
    cluster
        .feed("create", &web)
        .fails("the handler panicked at src/webhooks/validate_");
    assert_eq!(failures("/validate--v1-pod"), 1.0);
    web["metadata"]["labels"] = json!({"team": "shop"});
    cluster.feed("create", &web).ok();

    for culprit in ["handler", "conversion function"] {
        assert_contains(&cluster.logs(), &format!("the {culprit} panicked at src/"));
    }

    // Only the runtime is compiled again, as `panic = "abort"` in the profile would compile it.
    project
        .run(&format!(
            "{CARGO} rustc --release --package kb-runtime -- -C panic=abort"
        ))
        .fails("one handler's panic would end the whole server");
}
