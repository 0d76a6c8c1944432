//! Manifests as people save them, and those that `kb-rs try` refuses.

use std::fs;

use serde_json::json;

use super::{Manifest, PROJECT, labelled, try_text};
use crate::support::{alias_bomb, assert_contains, command, documents, run};

fn account(name: &str) -> String {
    format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n")
}

#[test]
fn reads_what_kubectl_reads() {
    let as_json = |name| labelled("ServiceAccount", name, json!({}));
    let utf16 = format!("\u{feff}{}", account("j").replace('\n', "\r\n"));
    let files: [(&str, Vec<u8>); 9] = [
        ("1.YAML", format!("\u{feff}---\r\n# nothing\r\n---\r\n{}---\r\n", account("a").replace('\n', "\r\n")).into()),
        ("2.yml", format!("{}...\n---\nnull\n---\n{}", account("b"), account("c")).into()),
        ("3.json", format!("{:#}\n{}{}", as_json("d"), as_json("e"), as_json("f")).into()),
        ("4.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: g}}".into()),
        ("5.json", json!({
            "apiVersion": "v1",
            "kind": "ServiceAccountList",
            "items": [{"metadata": {"name": "h"}}],
        }).to_string().into()),
        ("6.yaml", "kind: List\nitems:\n- &base {apiVersion: v1, kind: List, items: []}\n- <<: *base\n  items:\n  - {apiVersion: example.org/v1, kind: Anything, metadata: {name: i}, automountServiceAccountToken: no, numbers: [1e3, 0755, 0.5]}".into()),
        ("7.yaml", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("below/8.yaml", account("k").into()),
        ("notes.txt", "not a manifest".into()),
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("below")).unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    for (flags, expected) in [("", "abcdefghij"), ("-R", "abcdefghijk")] {
        let mut line = command(&PROJECT, &format!("kb-rs try {flags} -o yaml -f"));
        let objects = documents(&run(line.arg(folder.path()), "").ok());
        let names = objects
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap());
        assert_eq!(names.collect::<String>(), expected);
        assert_eq!(objects[8]["automountServiceAccountToken"], false);
        assert_eq!(objects[8]["numbers"], json!([1000, 493, 0.5]));
    }
}

#[test]
fn bare_keys_and_values_mean_what_they_mean_to_kubectl() {
    needs!("kubectl");
    let scalars = "on,Off,y,N,yes,NO,TRUE,'on',\"y\",!!str no,0755,0o17,0x1F,0b11,1_000,1e3,1.10,\
                   1.,.5,+1,-0,1:30,2027-01-02,=,_1,é,089,-09,'089',83e1234,\
                   -1e999,inf,oN,yEs,tRUE,nULL";
    let cases: String = (scalars.split(','))
        .map(|scalar| format!("- {scalar}: {scalar}\n"))
        .collect();
    let repeated = "- {a: 1, on: 2, a: 3, yes: 4}\n- {<<: {on: 1, b: 2}, b: 3}\n";
    // Only as a value: kubectl rounds such a key to 32 bits, and kb-rs does not.
    let long = "- 012345678901\n";
    let manifest = format!(
        "apiVersion: example.org/v1\nkind: Anything\nmetadata: {{name: a}}\ncases:\n{cases}{repeated}{long}"
    );
    let read_by_kubectl = |manifest: &str| {
        let mut kubectl = command(&PROJECT, "kubectl label --local -o json -f - a=b");
        documents(&run(&mut kubectl, manifest).ok())[0]["cases"].take()
    };
    let expected = read_by_kubectl(&manifest);
    assert_eq!(expected[0], json!({"true": true}));
    let report = documents(&try_text("-o json", &manifest).ok());
    assert_eq!(report[0]["objects"][0]["object"]["cases"], expected);
    let piped = try_text("-o yaml", &manifest).ok();
    assert_eq!(read_by_kubectl(&piped), expected);
}

#[test]
fn a_number_in_json_keeps_its_last_digit() {
    let manifest = r#"{"apiVersion": "example.org/v1", "kind": "Anything", "metadata": {"name": "a"},
        "number": 2.5555555550000002e57}"#;
    let ours = &documents(&try_text("-o yaml", manifest).ok())[0];
    assert_eq!(ours["number"], 2.555_555_555_000_000_2e57);
}

#[test]
fn refuses_with_the_cause_and_the_fix() {
    let plain = account("a");
    let other = Manifest::of(&[labelled("ServiceAccount", "other", json!({}))]);
    let cases = [
        ("", "# only a comment\n".into()),
        ("", "just some words".into()),
        ("", "kind: Pod\nmetadata: {name: a}".into()),
        ("", format!("{plain}  annotations: {{null: a}}")),
        ("", format!("{plain}\tlabels: {{}}")),
        ("", "{\"apiVersion\": \"v1\", \"kind\": ".into()),
        ("", alias_bomb()),
        ("", account("{{ .Release.Name }}-{{ .Chart.Name }}")),
        ("", "[".repeat(100_000)),
        ("", "{\"a\":".repeat(100_000)),
        ("--with -", plain.clone()),
        ("--with missing.yaml", plain.clone()),
        ("--with https://example.invalid/a.yaml", plain.clone()),
        ("--with src", plain.clone()),
        (&format!("--old {other}"), plain.clone()),
        (&format!("--old {other} --operation create"), plain.clone()),
    ];
    let progress = ["note: waiting", "Blocking", "Compiling", "Finished"];
    let messages = cases.map(|(flags, manifest): (&str, String)| {
        let ran = try_text(flags, &manifest).exits(2);
        assert_eq!(ran.stdout, "");
        ran.stderr
            .lines()
            .filter(|line| !progress.iter().any(|it| line.trim_start().starts_with(it)))
            .map(|line| format!("{line}\n"))
            .collect::<String>()
    });
    snapshot!("try_refusals", messages.concat());
}

#[test]
fn endless_input_stops_at_the_limit() {
    let stderr = run(&mut command(&PROJECT, "kb-rs try -f /dev/zero"), "")
        .exits(2)
        .stderr;
    assert_contains(
        &stderr,
        "/dev/zero is larger than the limit of 256 MiB; split it",
    );
}

#[test]
fn an_unrelated_old_object_is_refused_before_a_project_is_needed() {
    let folder = crate::support::Project::empty("no-project");
    for name in ["old", "new"] {
        folder.write(name, crate::support::pod(name, "app:1").to_string());
    }
    folder.refuses("kb-rs try -f new --old old", "no object in --old matches");
}
