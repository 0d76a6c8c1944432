//! `--record`: writing what happens today into a case, as what it expects.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::expect::{Expectation, Texts, distinct, handler_of};
use super::run::{Runner, Tried};
use crate::shared::policy::Governed;
use crate::simulate::{Outcome, Part, Verdict};
use crate::yaml;

/// The expectation that all the objects of a case meet. A failure is never recorded.
pub fn expectation_of(runner: &Runner, tried: &[Tried]) -> Result<Expectation> {
    let webhooks = runner.built.blueprint.governed();
    let earlier = runner.case.expect.as_ref();
    let mut shared = None;
    for Tried { title, outcome } in tried {
        let own = match outcome {
            Ok(outcome) => describing(outcome, earlier, &webhooks),
            Err(lines) => bail!("{}; mend that first", lines.join("; ")),
        };
        ensure!(
            shared.as_ref().is_none_or(|shared| *shared == own),
            "the result of {title} differs from that of {}; give it a case of its own",
            tried[0].title
        );
        shared = Some(own);
    }
    Ok(shared.unwrap_or_default())
}

fn describing(outcome: &Outcome, earlier: Option<&Expectation>, all: &[Governed]) -> Expectation {
    let name_of = |part: &Part| {
        let short = part.name.split('.').next().unwrap_or_default();
        let is_clear = handler_of(short, all).is_ok_and(|path| path == part.path);
        (if is_clear { short } else { &part.name }).to_owned()
    };
    let (mut denied, mut warned) = (BTreeMap::new(), BTreeMap::new());
    for part in &outcome.parts {
        let add = |said: &mut BTreeMap<String, Texts>, more: &[String]| {
            let Texts(texts) = said.entry(name_of(part)).or_default();
            *texts = distinct(texts.iter().chain(more).cloned());
        };
        if part.denies {
            add(&mut denied, &part.reasons);
        }
        if !part.warnings.is_empty() {
            add(&mut warned, &part.warnings);
        }
    }
    let called = || outcome.parts.iter().filter(|part| part.is_called);
    // Most webhooks are not called for most objects, so only those that the case named are kept.
    let mut not_called = earlier.map(|it| it.not_called.clone()).unwrap_or_default();
    (not_called.0).retain(|name| called().all(|it| handler_of(name, all).ok() != Some(&it.path)));
    let mutation = outcome.mutation.as_ref();
    Expectation {
        allowed: (outcome.verdict == Verdict::Allowed).then_some(true),
        denied: (outcome.verdict == Verdict::Denied).then_some(denied),
        invalid: (outcome.verdict == Verdict::Invalid).then(|| Texts(outcome.objections.clone())),
        warned: Some(warned),
        called: Texts(distinct(called().map(name_of))),
        not_called,
        changed: mutation.map(|(before, after)| before != after),
        fields: mutation.map_or_else(Map::new, |(before, after)| changes(before, after)),
    }
}

/// The fields of `after` that differ from `before`, by path. Those that are gone are null.
pub(super) fn changes(before: &Value, after: &Value) -> Map<String, Value> {
    let mut found = Map::new();
    add_changes("", before, after, &mut found);
    found
}

fn add_changes(path: &str, before: &Value, after: &Value, found: &mut Map<String, Value>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_) | Value::Null, Value::Object(new)) if !new.is_empty() => {
            let old = before.as_object().into_iter().flat_map(Map::keys);
            for key in new.keys().chain(old.filter(|key| !new.contains_key(*key))) {
                let is_plain = !key.is_empty() && !key.contains(['.', '[', ']']);
                let inner = match path {
                    "" if is_plain => key.clone(),
                    _ if is_plain => format!("{path}.{key}"),
                    _ => format!("{path}[{key}]"),
                };
                add_changes(&inner, &before[key], &after[key], found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                add_changes(&format!("{path}[{index}]"), old, new, found);
            }
        }
        _ => _ = found.insert(path.into(), after.clone()),
    }
}

/// `text` with a new `expect` in each case, which is given by its first line. All else is kept.
pub fn rewritten(text: &str, recorded: &[(usize, Expectation)]) -> Result<String> {
    let lines: Vec<_> = text.lines().collect();
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let is_top_level = |line: &&str| is_content(line) && !line.starts_with([' ', '\t']);
    let ends_case = |line: &&str| line.starts_with("---") || line.starts_with("...");
    let (mut out, mut done) = (Vec::new(), 0);
    let mut blocks = Vec::new();
    for (_, expectation) in recorded {
        blocks.push(yaml::write(&json!({"expect": expectation}))?);
    }
    for ((first, _), block) in recorded.iter().zip(&blocks) {
        let first = first.saturating_sub(1).clamp(done, lines.len());
        let next = |from: usize, is_it: &dyn Fn(&&str) -> bool| {
            let found = lines.iter().skip(from).position(is_it);
            found.map_or(lines.len(), |offset| from + offset)
        };
        let end = next(first + 1, &ends_case);
        let key = Some(next(first, &|line| line.starts_with("expect:"))).filter(|it| *it < end);
        let limit = key.map_or(end, |key| next(key + 1, &is_top_level));
        // Comments and empty lines at the margin belong to what follows.
        let is_own = |line: &&str| is_content(line) || line.starts_with(' ');
        let own = lines[first..limit].iter().rposition(is_own);
        let after = own.map_or(limit, |last| first + last + 1);
        out.extend(&lines[done..key.unwrap_or(after)]);
        out.extend(block.lines());
        done = after;
    }
    out.extend(&lines[done..]);
    let new = out.join("\n") + "\n";
    ensure!(
        is_faithful(text, &new, recorded),
        "`expect` cannot be replaced without changing other parts of the file; write each key of \
         a case at the start of a line, and use no anchor from `expect` elsewhere"
    );
    Ok(new)
}

/// Lines are not YAML's structure, so the parser judges the edit.
fn is_faithful(old: &str, new: &str, recorded: &[(usize, Expectation)]) -> bool {
    let (Ok(old), Ok(new)) = (yaml::parse_as_kubectl(old), yaml::parse_as_kubectl(new)) else {
        return false;
    };
    let mut wanted = recorded.iter().map(|(_, it)| json!(it));
    let is_as_wanted = |(mut old, new): (Value, Value)| {
        if old != new && old.is_object() {
            old["expect"] = wanted.next().unwrap_or_default();
        }
        old == new
    };
    old.len() == new.len() && old.into_iter().zip(new).all(is_as_wanted) && wanted.next().is_none()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn allowed() -> Expectation {
        Expectation {
            allowed: Some(true),
            ..Expectation::default()
        }
    }

    #[test]
    fn only_the_expectations_are_rewritten() {
        let text = "# a\nobject: a # b\nexpect:\n  invalid: |\n    x\n\n    y\n\n# c\nuser: d\n---\n\
                    object: kept\nexpect: {invalid: x}\n---\nobject:\n- e\n\n# f\n---\nobject: g";
        let new = rewritten(text, &[(2, allowed()), (15, allowed()), (20, allowed())]);
        let expected = "# a\nobject: a # b\nNEW\n\n# c\nuser: d\n---\nobject: kept\n\
                        expect: {invalid: x}\n---\nobject:\n- e\nNEW\n\n# f\n---\nobject: g\nNEW\n";
        assert_eq!(
            new.unwrap(),
            expected.replace("NEW", "expect:\n  allowed: true")
        );
    }

    #[test]
    fn an_edit_that_would_change_more_is_refused() {
        for text in ["{object: a}", "expect: {invalid: &a x}\nobject: *a"] {
            let error = rewritten(text, &[(1, allowed())]).unwrap_err().to_string();
            assert!(error.contains("cannot be replaced"), "{error}");
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![(0..3).prop_map(Value::from), "[ab]?".prop_map(Value::from)];
        leaves.prop_recursive(3, 20, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec(("a|b|c\\.d/e", inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn each_recorded_path_finds_its_value(before in values(), after in values()) {
            let [before, after] = [before, after].map(|it| json!({"apiVersion": "v1", "kind": "A", "spec": it}));
            let object = crate::input::from_text("", &after.to_string()).unwrap().remove(0);
            let found = changes(&before, &after);
            prop_assert_eq!(found.is_empty(), before == after);
            for (path, value) in found {
                prop_assert_eq!(object.get(&path).unwrap_or_default(), value);
            }
        }
    }
}
