//! Which Go methods answer a webhook. A marker belongs to its package, so nothing says for sure.

use std::cmp::Reverse;

use super::source::{self, Function, GoFile, package};
use crate::model::blueprint::Place;
use crate::model::webhook::Phase;

/// The methods behind the marker at `place`, which serves `kind` at `path`.
pub fn find<'a>(
    files: &'a [GoFile],
    place: &Place,
    phase: Phase,
    path: &str,
    kind: &str,
) -> Vec<&'a Function> {
    let (names, other_phase): (&[_], &[_]) = match phase {
        Phase::Mutating => (&["Default", "Handle"], &["valid"]),
        Phase::Validating => (
            &[
                "ValidateCreate",
                "ValidateUpdate",
                "ValidateDelete",
                "Handle",
            ],
            &["mutat", "default"],
        ),
    };
    let methods = source::methods(files, names);
    let registered = words_registered_at(files, path);
    let kind = kind.to_lowercase();
    let rank = |method: &Function| {
        let receiver = method.receiver.to_lowercase();
        let is_registered =
            (registered.iter()).any(|word| word.strip_prefix("new").unwrap_or(word) == receiver);
        let is_in_file = method.place.file == place.file;
        let is_in_package = package(&method.place) == package(place);
        let subject = [
            "custom",
            "validator",
            "defaulter",
            "mutator",
            "webhook",
            "handler",
        ]
        .iter()
        .fold(receiver.clone(), |rest, role| rest.replace(role, ""));
        let is_for_kind = subject == kind || receiver == kind;
        let fits_phase =
            method.name != "Handle" || !other_phase.iter().any(|it| receiver.contains(it));
        let is_alone = || {
            let mut neighbours = methods
                .iter()
                .filter(|it| package(&it.place) == package(place));
            is_in_package && neighbours.all(|it| it.receiver == method.receiver)
        };
        (is_registered || is_in_file || is_for_kind || is_alone()).then_some((
            is_registered,
            fits_phase,
            is_in_file,
            is_in_package,
            is_for_kind,
            method.place.line > place.line,
            Reverse(method.place.line.abs_diff(place.line)),
        ))
    };
    let ranked = methods.iter().filter_map(|it| Some((rank(it)?, *it)));
    let Some((_, best)) = ranked.max_by_key(|(rank, _)| *rank) else {
        return Vec::new();
    };
    let is_sibling =
        |it: &&Function| it.receiver == best.receiver && package(&it.place) == package(&best.place);
    methods.iter().copied().filter(is_sibling).collect()
}

/// The words, in lower case, that follow `path` in a call such as `Register("/path", &hook{})`.
fn words_registered_at(files: &[GoFile], path: &str) -> Vec<String> {
    let literal = format!("{path:?},");
    let mut words = Vec::new();
    for rest in files.iter().flat_map(|it| it.code.split(&literal).skip(1)) {
        let mut depth = 1;
        let end = rest.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let arguments = rest[..end.unwrap_or(0)].split(|c: char| !c.is_alphanumeric() && c != '_');
        words.extend(arguments.map(str::to_lowercase));
    }
    words
}

/// `functions` for a sentence, or else `fallback`.
pub fn describe(functions: &[&Function], fallback: String) -> Vec<String> {
    if functions.is_empty() {
        vec![fallback]
    } else {
        functions.iter().map(ToString::to_string).collect()
    }
}
