//! Reshapes warnings and audit annotations that the API server would drop without a word.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

/// The characters of warnings that the API server passes on whole.
const WARNING_BUDGET: usize = 4096;
/// Kept back from the budget to say what did not fit.
const ROOM_FOR_SUMMARY: usize = 64;
const LONGEST_KEY: usize = 63;

/// One warning a line, without control characters or repeats, and within the budget.
pub(super) fn deliverable_warnings(said: &[String]) -> Vec<String> {
    if said.is_empty() {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let mut warnings: Vec<String> = (said.iter().flat_map(|warning| warning.lines()))
        .map(|line| line.replace(char::is_control, " ").trim_end().to_owned())
        .filter(|line| !line.is_empty() && seen.insert(line.clone()))
        .collect();
    if warnings
        .iter()
        .map(|warning| warning.chars().count())
        .sum::<usize>()
        > WARNING_BUDGET
    {
        fit_to_budget(&mut warnings);
    }
    warnings
}

fn fit_to_budget(warnings: &mut Vec<String>) {
    let mut room = WARNING_BUDGET - ROOM_FOR_SUMMARY;
    let mut kept = 0;
    for warning in warnings.iter_mut() {
        kept += 1;
        if let Some((end, _)) = warning.char_indices().nth(room) {
            warning.replace_range(end.., "…");
            break;
        }
        room -= warning.chars().count();
    }
    let omitted = warnings.drain(kept..).count();
    if omitted > 0 {
        warnings.push(format!("and {omitted} more, which did not fit"));
    }
}

/// Valid keys, with the values of a repeated key joined.
pub(super) fn deliverable_annotations(said: &[(String, String)]) -> BTreeMap<String, String> {
    let mut annotations = BTreeMap::<_, String>::new();
    for (key, value) in said {
        match annotations.entry(valid_key(key)) {
            Entry::Vacant(entry) => _ = entry.insert(value.clone()),
            Entry::Occupied(entry) => entry.into_mut().extend(["; ", value]),
        }
    }
    annotations
}

/// `key` as a handler in a bundle has it, after the first part of its webhook's `name`. Where both do
/// not fit, the name loses its start, which is the same for many.
pub(super) fn key_in_bundle(name: &str, key: &str) -> String {
    let name = name.split('.').next().unwrap_or_default();
    let excess = (name.len() + 1 + key.len()).saturating_sub(LONGEST_KEY);
    format!("{}.{key}", name.get(excess..).unwrap_or_default())
}

fn valid_key(key: &str) -> String {
    let is_punctuation = |character: char| !character.is_ascii_alphanumeric();
    let key: String = (key
        .trim_start_matches(is_punctuation)
        .chars()
        .take(LONGEST_KEY))
    .map(|character| {
        if is_punctuation(character) && !"_.".contains(character) {
            '-'
        } else {
            character
        }
    })
    .collect();
    match key.trim_end_matches(is_punctuation) {
        "" => "note".to_owned(),
        key => key.to_owned(),
    }
}
