use proptest::prelude::*;

use super::*;
use crate::testing::{assert_contains, seeded};

#[test]
fn only_negative_requirements_accept_a_missing_label() {
    let cases = [Some("x"), Some("y"), None]
        .map(|value| Labels::from_iter(value.map(|value| ("a".into(), value.into()))));
    for (text, expected) in [
        ("a", [true, true, false]),
        ("!a", [false, false, true]),
        ("a==x", [true, false, false]),
        ("a!=x", [false, true, true]),
        ("a in (x, z)", [true, false, false]),
        ("a notin (x, y)", [false, false, true]),
        ("a=x,a=y", [false, false, false]),
    ] {
        let selector: Selector = text.parse().unwrap();
        assert_eq!(
            cases.each_ref().map(|labels| selector.matches(labels)),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_bad_selector_is_refused_with_its_reason() {
    for (text, reason) in [
        ("a in (x", "must end with `)`"),
        ("a in ()", "lists no values"),
        ("a of (x)", "is not a requirement"),
        ("a>1", "compares numbers"),
        ("a/b/c", "not a label key"),
        ("a=x_", "not a label value"),
    ] {
        assert_contains(&text.parse::<Selector>().unwrap_err().to_string(), reason);
    }
}

#[test]
fn a_contradiction_names_its_key() {
    for (text, expected) in [
        ("b,a,!a", Some("a")),
        ("a in (x, y),a notin (y, x)", Some("a")),
        ("a in (x, y),a!=x", None),
        ("a,a!=x", None),
    ] {
        let selector: Selector = text.parse().unwrap();
        assert_eq!(selector.contradiction().as_deref(), expected, "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_selector_reads_back_as_it_prints(text in "(!?[a-c]|[a-c] ?(=|==|!=) ?[x-z]?|[a-c] (in|notin) \\([x-z](, ?[x-z])?\\))(, ?(!?[d-f]|[d-f]=[x-z])){0,3}") {
        let selector: Selector = text.parse().unwrap();
        let again: Selector = selector.to_string().replace("()", "(,)").parse().unwrap();
        for value in ["", "x", "y", "z"] {
            for keys in ["", "a", "abc", "def", "abcdef"] {
                let labels = keys.chars().map(|key| (key.to_string(), value.to_owned())).collect();
                prop_assert_eq!(selector.matches(&labels), again.matches(&labels));
            }
        }
    }
}
