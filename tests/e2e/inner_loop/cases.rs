//! `kb-rs test`.

use kb_rs::input::text;

use super::PROJECT;
use crate::support::{
    Project, Ran, assert_contains, command, documents, items, projects_target, run,
};

const PODS: &str = "pods.test.example.com";

/// A Pod that tells its validator what to do, as a line of YAML.
fn pod(action: &str) -> String {
    super::pod_to(action).to_string()
}

fn with_sidecar() -> String {
    pod("nothing").replace(r#""do""#, r#""sidecar""#)
}

fn config_map(name: &str, labels: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, labels: {{{labels}}}}}}}")
}

/// A folder that is no project, with `cases` in `tests/cases/a.yaml`.
fn suite(cases: &[String]) -> Project {
    let folder = Project::empty("suite");
    folder.write("tests/cases/a.yaml", cases.join("\n---\n"));
    folder
}

fn test(suite: &Project, flags: &str) -> Ran {
    let mut line = command(&PROJECT, &format!("kb-rs test {flags}"));
    run(line.arg(suite.root.join("tests/cases")), "")
}

#[test]
fn every_kind_of_input_and_expectation_can_pass() {
    let (describe, reads) = (pod("describe"), pod("read-settings"));
    let settings = config_map("settings", "");
    let suite = suite(&[
        format!(
            "object: {describe}\nold: {describe}\nuser: alice\ngroups: ops\nnamespace: shop\n\
             expect: {{allowed: true, changed: false, warned: {{pods: Update shop/web by alice of ops}}}}"
        ),
        format!(
            "object: {describe}\noperation: delete\nexpect: {{allowed: true, warned: {{{PODS}: Delete}}}}"
        ),
        format!("object: {reads}\nwith: data/*.yaml\nexpect: {{allowed: true, warned: {{}}}}"),
        // Neither what an earlier case was given, nor what it or this one admitted, is there.
        format!("object: {settings}\nonly: m1\nexpect: {{allowed: true, called: m1}}"),
        format!(
            "object: [{reads}, {reads}]\nwholeCluster: true\nexpect: {{denied: {{pods: no settings}}}}"
        ),
        format!(
            "object: {reads}\nwholeCluster: true\npolicy: data/warn.yml\n\
             expect: {{allowed: true, warned: {{pods: would be denied}}}}"
        ),
        format!(
            "object: {reads}\npolicy: {{webhooks: {{pods: {{mode: 'off'}}}}}}\n\
             expect: {{allowed: true, notCalled: [pods, sidecar]}}"
        ),
        format!(
            "object: {}\nexpect:\n  allowed: true\n  changed: true\n  fields:\n    \
             spec.containers[0].name: proxy\n    spec.containers[2]: null",
            with_sidecar()
        ),
        "object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spek: {}}\nexpect: {invalid: spek}".into(),
    ]);
    suite.write("tests/cases/data/settings.yaml", settings);
    suite.write(
        "tests/cases/data/warn.yml",
        "webhooks: {pods: {mode: warn}}",
    );
    let summary = "10 objects in 9 cases: 10 passed, 0 failed\n";
    assert_eq!(test(&suite, "").ok(), summary);

    let server = projects_target().join("debug/inner-loop");
    let mut elsewhere = command(&suite.root, "kb-rs test --server");
    assert_eq!(run(elsewhere.arg(server), "").ok(), summary);
}

#[test]
fn each_unmet_expectation_shows_expected_beside_got() {
    let (plain, denied, warned) = (pod("nothing"), pod("name-namespace"), pod("describe"));
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2}, data: {a: YQ==}}";
    let table = [
        (
            &*plain,
            "denied: {pods: a}",
            "denied by pods: [\"a\"]",
            "allowed",
        ),
        (&denied, "allowed: true", "allowed", "denied by pods.test"),
        (
            &denied,
            "denied: {pods: zz}",
            "denied by pods: [\"zz\"]",
            "denied by pods.test",
        ),
        (
            &denied,
            "denied: {sidecar: in}",
            "denied by sidecar: [\"in\"]",
            "denied by pods.test",
        ),
        (
            &denied,
            "invalid: in",
            "invalid: [\"in\"]",
            "denied by pods.test",
        ),
        (
            &warned,
            "allowed: true, warned: {}",
            "no warnings",
            "warned by pods.test",
        ),
        (
            &warned,
            "allowed: true, warned: {pods: zz}",
            "warned by pods: [\"zz\"]",
            "warned by",
        ),
        (
            &plain,
            "allowed: true, warned: {pods: []}",
            "warned by pods: []",
            "no warnings",
        ),
        (
            &plain,
            "allowed: true, called: sidecar",
            "sidecar is called",
            "not called: ",
        ),
        (
            &plain,
            "allowed: true, notCalled: pods",
            "pods is not called",
            "called",
        ),
        (
            &with_sidecar(),
            "allowed: true, changed: false",
            "not changed",
            "spec.containers is",
        ),
        (
            &plain,
            "allowed: true, fields: {kind: A}",
            "kind: \"A\"",
            "kind: \"Pod\"",
        ),
        (
            secret,
            "allowed: true, fields: {data: null}",
            "data is not set",
            "data: (hidden)",
        ),
    ];
    let cases = table.map(|(object, expect, ..)| format!("object: {object}\nexpect: {{{expect}}}"));
    let suite = suite(&cases);
    let report = test(&suite, "").exits(1).stdout;
    for (index, (.., expected, got)) in table.iter().enumerate() {
        let line = 3 * index + 2;
        let shown = format!("a.yaml:{line}\n    expected: {expected}\n         got: {got}");
        assert_contains(&report, &shown);
    }
    assert_contains(&report, "0 passed, 13 failed");
    let junit = test(&suite, "-o junit").exits(1).stdout;
    assert_contains(&junit, r#"tests="13" failures="13""#);
}

#[test]
fn a_handler_that_fails_meets_no_expectation_and_is_not_recorded() {
    let (panics, ignored) = (pod("panic"), config_map("a", "mode: a, fail: m4"));
    let cases = [
        format!("object: {panics}\nexpect: {{denied: {{pods: ''}}}}"),
        format!("object: {ignored}\nonly: m4\nexpect: {{allowed: true}}"),
        format!(
            "object: {panics}\npolicy: {{webhooks: {{pods: {{mode: warn}}}}}}\nexpect: {{allowed: true}}"
        ),
        format!("object: {}\nexpect: {{denied: {{pods: ''}}}}", pod("exit")),
        format!(
            "object: {}\nexpect: {{allowed: true}}",
            pod("read-settings")
        ),
    ];
    let suite = suite(&cases);
    let report = test(&suite, "").exits(1).stdout;
    assert_eq!(report.matches(&format!("got: {PODS} failed: ")).count(), 2);
    for part in [
        "got: m4.test.example.com failed: ",
        "the project's binary ended",
        "supply that with `with`, or add `wholeCluster: true`",
        "0 passed, 5 failed",
    ] {
        assert_contains(&report, part);
    }
    let before = suite.tree();
    let refusals = test(&suite, "--record").exits(1).stderr;
    assert_eq!(refusals.matches("cannot record").count(), 5);
    assert_eq!(suite.tree(), before);
}

#[test]
fn recording_makes_cases_pass_and_keeps_the_rest_of_the_file() {
    let kept = format!("object: {}\nexpect: {{allowed: true}} # kept", pod("a"));
    let suite = suite(&[
        format!("# new\nobject: {}\nonly: m2", config_map("a", "mode: skip")),
        kept.clone(),
        format!(
            "expect: {{allowed: true}}\nobject: {}",
            pod("name-namespace")
        ),
    ]);
    let file = "tests/cases/a.yaml";
    suite.write(file, suite.read(file).replace('\n', "\r\n"));
    assert_contains(&test(&suite, "").exits(1).stdout, "no `expect`");
    assert_contains(&test(&suite, "--record").ok(), "Recorded 2 cases");
    let text = suite.read(file);
    assert!(text.starts_with("# new\r\n") && text.contains(&kept.replace('\n', "\r\n")));
    let cases = documents(&text);
    assert_eq!(cases[0]["expect"]["fields"]["metadata.labels.m2"], "yes");
    assert_eq!(
        cases[2]["expect"]["denied"]["pods"][0],
        "in inner-loop-system"
    );
    assert_contains(&test(&suite, "").ok(), "3 passed");

    suite.write(
        file,
        format!("object: [{}, {}]", pod("a"), pod("name-namespace")),
    );
    test(&suite, "--record").fails("give it a case of its own");
}

#[test]
fn a_webhook_that_could_never_be_called_is_a_mistake() {
    for (rest, reason) in [
        (
            "expect: {allowed: true, notCalled: podz}",
            "a.yaml:2: there is no webhook podz",
        ),
        (
            "only: sidecar\nexpect: {allowed: true, notCalled: pods}",
            "a.yaml:3: `only` leaves pods out",
        ),
    ] {
        let suite = suite(&[format!("object: {}\n{rest}", pod("a"))]);
        assert_contains(&test(&suite, "").exits(2).stderr, reason);
    }
}

#[test]
fn scaffolded_cases_pass_and_notice_a_failing_handler() {
    let project = Project::init("scaffolded-cases", "");
    for flags in [
        "--kind Pod --failure-policy ignore",
        "--kind Pod --subresource exec",
        "--kind Secret --verbs delete",
        "--group a.example.org --version v1 --kind B --defaulting",
    ] {
        project.ok(&format!("kb-rs create webhook {flags}"));
    }
    project.share_builds();
    assert_contains(&project.ok("kb-rs test"), "7 passed, 0 failed");
    let case = "tests/cases/validate_core_v1_pod.yaml";
    let text = project.read(case);
    let (_, schema) = text.lines().next().unwrap().split_once("$schema=").unwrap();
    let schema = project.read(&format!("tests/cases/{schema}"));
    assert_eq!(schema, project.ok("kb-rs test --schema"));

    project.write_rule("validate_core_v1_pod", r#""x".parse::<u8>()?;"#);
    // The Rust tests are not the subject here.
    project.replace("Makefile", "\tcargo test\n", "");
    project.run("make test").fails("1 failed");
    let absent = project.run("make test KB_RS=no-such-program").exits(0);
    assert_contains(&absent.stderr, "kb-rs is not installed");

    project.write(case, text + "# edited\n");
    let deleted = project.run("kb-rs delete webhook --kind Pod --force");
    assert_contains(&deleted.exits(0).stderr, "was edited, so it stays");
    assert!(project.has(case) && !project.has("tests/cases/mutate_core_v1_pod.yaml"));
}

#[test]
fn ci_formats_point_at_the_unmet_expectation() {
    let case = |name, verdict| format!("name: {name}\nobject: {}\nexpect:\n  {verdict}", pod("a"));
    let suite = suite(&[case("passes", "allowed: true"), case("100%", "invalid: a")]);
    let sarif = documents(&test(&suite, "-o sarif").exits(1).stdout).remove(0);
    let [result] = items(&sarif["runs"][0]["results"]) else {
        panic!("{sarif:#}");
    };
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["region"]["startLine"], 9);
    assert!(text(&location["artifactLocation"]["uri"]).ends_with("/tests/cases/a.yaml"));
    assert_contains(text(&result["message"]["text"]), "got: allowed");

    let mut line = command(&suite.root, "kb-rs test -o github --server");
    let ran = run(line.arg(projects_target().join("debug/inner-loop")), "").exits(1);
    assert_eq!(
        ran.stdout,
        "::error file=tests/cases/a.yaml,line=9,title=expectation::100%25: Pod web \
         (tests/cases/a.yaml:7): expected: invalid: [\"a\"]%0A     got: allowed\n"
    );
    assert_contains(&ran.stderr, "1 passed, 1 failed");
}
