//! kb-rs's own reading of YAML, with kubectl as the judge.

use kb_rs::yaml::parse_as_kubectl;
use serde_json::Value;

use crate::support::{command, repository, run};

#[test]
fn merges_tags_and_odd_scalars_mean_what_they_mean_to_kubectl() {
    needs!("kubectl");
    let manifest = r#"apiVersion: v1
kind: Thing
metadata: {name: a}
cases:
- &one {a: 1, b: {x: 1}}
- &two {b: {z: 2}, c: 2}
- {<<: [*one, *two], c: 3}
- {a: 0, d: 0, <<: *one}
- {<<: {}, "<<": 1, e: <<}
- {<<: {<<: *two, f: 1}}
- {&key name: &word text, *word : *key}
- [!!str 1, !!str , !!int "2", !!float 3, !!bool "yes", !!null ~, !!binary aGk=, !mine 4]
- [on, Off, y, N, oN, nULL, Null, 0755, 089, -09, 0o17, 0x1F, -0X1f, 0x, 0x+1, 0b11, -0b11, 1_000, _1]
- [1e3, 1.10, 1., .5, +1, -0, +, ., -inf, +nan, 83e1234, 1e-999, 1:30, 2027-01-02, 9223372036854775807]
- {on: 1, 0x10: 2, 1.5: 3, true: 4}
- empty:
- "\0\t\u00e9\U0001F600"
- >-
  folded
  text
- |
  last"#;
    let mut kubectl = command(repository(), "kubectl label --local -o json -f - a=b");
    let theirs: Value = serde_json::from_str(&run(&mut kubectl, manifest).ok()).unwrap();
    let ours = parse_as_kubectl(manifest).unwrap();
    assert_eq!(ours[0]["cases"], theirs["cases"]);
}
