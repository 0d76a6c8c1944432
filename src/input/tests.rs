use serde_json::{Value, json};

use super::{Object, documents};
use crate::yaml;

fn read(text: &str) -> anyhow::Result<Vec<Object>> {
    documents::read(text.as_bytes(), "a.yaml", usize::MAX >> 1)
}

fn values(text: &str) -> Vec<Value> {
    read(text).unwrap().iter().map(Object::json).collect()
}

fn any_text(random: &mut fastrand::Rng) -> String {
    let parts = [
        "a", "on", "0", "7", "e", ".", "\"", "\\", "\n", " ", "é", "😀", "{", "]", ",", ":", "<<",
        "~", "\u{1}",
    ];
    (0..random.usize(..4))
        .map(|_| parts[random.usize(..parts.len())])
        .collect()
}

fn any_value(random: &mut fastrand::Rng, depth: usize) -> Value {
    let length = random.usize(..4);
    match random.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i64(..).into(),
        3 => (f64::from(random.i32(..)) + 0.5).into(),
        4 => any_text(random).into(),
        5 => (0..length).map(|_| any_value(random, depth - 1)).collect(),
        _ => (0..length)
            .map(|_| (any_text(random), any_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn any_objects_read_back_from_every_form_with_their_lines() {
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let objects: Vec<_> = (0..random.usize(1..4))
            .map(|number| {
                json!({
                    "apiVersion": "v1",
                    "kind": "Thing",
                    "metadata": {"name": any_text(random)},
                    "spec": [any_value(random, 4), {"last": format!("end-of-{number}")}],
                })
            })
            .collect();
        let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
        for text in [
            list.to_string(),
            format!("{list:#}"),
            objects.iter().map(|object| format!("{object:#}")).collect(),
            yaml::write(&list).unwrap(),
            yaml::write_all(&objects).unwrap().replace('\n', "\r\n"),
        ] {
            assert_eq!(values(&text), objects, "seed {seed}: {text}");
            for (number, object) in read(&text).unwrap().iter().enumerate() {
                assert_eq!(object.name(), objects[number]["metadata"]["name"]);
                let line = text.lines().nth(object.place("spec[1].last").line - 1);
                assert!(
                    line.unwrap().contains(&format!("end-of-{number}")),
                    "seed {seed}: {text}"
                );
            }
            // A damaged file is refused, or gives objects that can be used.
            let mut damaged: Vec<_> = text.chars().collect();
            damaged.remove(random.usize(..damaged.len()));
            for object in read(&String::from_iter(damaged)).unwrap_or_default() {
                assert_eq!(super::text(&object.json()["kind"]), object.kind());
                assert!(object.place("spec[0]").line > 0);
            }
        }
    }
}

#[test]
fn a_field_is_placed_on_its_line_or_that_of_its_ancestor() {
    let text = "# a comment
kind: Pod
metadata:
  labels: &labels
    a: x
    a.b/c: y
  annotations:
    <<: *labels
    d: z
spec:
  containers:
  - name: one
  - name: two
    resource:
      limits: {}
    name: three
";
    let pod = &read(text).unwrap()[0];
    for (field, line) in [
        ("", 2),
        ("status.phase", 2),
        ("metadata.labels.a", 5),
        ("metadata.labels.a.b/c", 6),
        ("metadata.labels[a.b/c]", 6),
        ("metadata.labels.ab", 4),
        ("metadata.annotations.a", 8),
        ("metadata.annotations.d", 9),
        ("spec.containers[1]", 13),
        ("spec.containers[1].resource", 14),
        ("spec.containers[1].resource.limits.cpu", 15),
        ("spec.containers[1].name", 16),
        ("spec.containers[2].name", 11),
    ] {
        assert_eq!(
            pod.place(field).to_string(),
            format!("a.yaml:{line}"),
            "{field}"
        );
    }
}

#[test]
fn only_a_list_is_replaced_by_its_items() {
    let text =
        "{items: [{metadata: {name: a, namespace: 1, uid: u}}], kind: PodList, apiVersion: v1}
---
{kind: Basket, items: [{kind: Egg}]}
---
{kind: AllowList}
---
{kind: PodList, items: null}";
    let objects = read(text).unwrap();
    let kinds: Vec<_> = objects.iter().map(Object::kind).collect();
    assert_eq!(kinds, ["Pod", "Basket", "AllowList"]);
    let pod = &objects[0];
    assert_eq!(
        (pod.name(), pod.namespace(), pod.has_uid()),
        ("a", "", true)
    );
    assert_eq!(pod.json()["apiVersion"], "v1");
    assert_eq!(objects[2].source, "a.yaml, object 3");
}

#[test]
fn limits_hold_for_what_aliases_build() {
    let nested = |levels: usize, inside: &str| {
        format!("{}{inside}{}", "[".repeat(levels), "]".repeat(levels))
    };
    for text in [
        format!("a: {}", nested(99, "")),
        format!("{{\"a\": {}}}", nested(99, "")),
    ] {
        assert_eq!(values(&text).len(), 1);
    }
    for (text, reason) in [
        (format!("a: {}", nested(100, "")), "nests deeper"),
        (format!("{{\"a\": {}}}", nested(100, "")), "nests deeper"),
        (
            format!("a: &a {}\nb: {}", nested(60, ""), nested(60, "*a")),
            "nests deeper",
        ),
        (
            format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000)),
            "aliases expand",
        ),
        ("a: &a [*a]".into(), "not after the end of its anchor"),
        ("<<: 1".into(), "needs a mapping"),
        ("a: .inf".into(), "no infinity"),
        (r#"{"a": "\ud800"}"#.into(), "not a character"),
    ] {
        let error = read(&text).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
