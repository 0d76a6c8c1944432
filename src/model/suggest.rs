//! Finding what a misspelt word was meant to be.

/// The candidate nearest to `word`, if it is near enough to be a slip of the keyboard.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean `x`?" when one of `choices` is near `word`, and the whole list otherwise.
pub fn choose<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let mut choices: Vec<_> = choices.into_iter().collect();
    if let Some(near) = nearest(word, choices.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    choices.sort_unstable();
    choices.dedup();
    format!("use one of: {}", choices.join(", "))
}
