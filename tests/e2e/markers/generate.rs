//! What `kb-rs generate` does with a project's markers.

use super::{MARKER, handler, marker_with};
use crate::support::{Project, assert_contains};

#[test]
fn all_problems_are_shown_in_one_run() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Deployment");
    project.ok("kb-rs create webhook --kind Pod --defaulting");
    project.replace(
        "src/webhooks/mutate_apps_v1_deployment.rs",
        "resources=deployments",
        "resources=deployment",
    );
    project.replace(
        "src/webhooks/mutate_apps_v1_deployment.rs",
        "failurePolicy=fail",
        "failurePolicy=fial",
    );
    project.replace(
        "src/webhooks/validate_apps_v1_deployment.rs",
        "resources=deployments",
        "resources=statefulsets",
    );
    project.replace(
        "src/webhooks/mutate_core_v1_pod.rs",
        "#[allow",
        "// +kb-rs:objectSelecter=a=b\n#[allow",
    );
    snapshot!(
        "marker_errors",
        project.refuses("kb-rs generate", "found 4 problems")
    );
}

#[test]
fn output_follows_the_markers_and_nothing_else() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.ok("kb-rs create webhook --kind Secret");
    let manifests = project.read("config/webhook/manifests.yaml");
    project.ok("mkdir src/webhooks/team");
    project.ok("mv src/webhooks/mutate_core_v1_pod.rs src/webhooks/team/z.rs");
    assert_contains(
        &project.run("kb-rs generate --check").exits(1).stderr,
        "run `kb-rs generate`",
    );
    project.ok("kb-rs generate");
    assert_eq!(project.read("config/webhook/manifests.yaml"), manifests);
    assert_contains(
        &project.read("src/webhooks/mod.rs"),
        ".mutating(\"/mutate--v1-pod\", team::z::mutate)",
    );

    project.ok("rm -r src/webhooks/team src/webhooks/mutate_core_v1_secret.rs");
    assert_contains(
        &project.run("kb-rs generate --check").exits(1).stdout,
        "+webhooks: []",
    );
    project.ok("kb-rs generate");
    assert!(
        !project
            .read("config/webhook/manifests.yaml")
            .contains("/mutate-")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let project = Project::init("hooks", "");
    let condition = |expression: String| {
        handler(&[
            MARKER,
            &format!("+kb-rs:matchCondition:name=a,expression=`{expression}`"),
        ])
    };
    for (source, reason) in [
        (
            "(".repeat(200_000) + &")".repeat(200_000),
            "nest deeper than the limit of 128",
        ),
        (
            format!("const X: i32 = {}1;", "-".repeat(200_000)),
            "more than 1000 tokens",
        ),
        (
            format!(
                "type X = {}u8{};",
                "A<u8,".repeat(100_000),
                ">".repeat(100_000)
            ),
            "more than 1000 tokens",
        ),
        (
            handler(&[&marker_with(&"verbs=create,".repeat(2000))]),
            "longer than the limit",
        ),
        (
            condition("(".repeat(5000) + "true" + &")".repeat(5000)),
            "not valid CEL",
        ),
        (
            handler(&[&marker_with(&format!("patch=`{}`", "{\"a\":".repeat(3000)))]),
            "recursion limit",
        ),
        (" ".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        project.write("src/webhooks/check.rs", source);
        project.refuses("kb-rs generate", reason);
    }
    project.write("src/webhooks/check.rs", b"// caf\xe9\n");
    project.refuses("kb-rs generate", "check.rs is not UTF-8 text (line 1)");
    project.write(
        "src/webhooks/check.rs",
        condition(format!("{}1 == 1", "1+".repeat(50))),
    );
    project.ok("kb-rs generate");
}
