//! The name of a kind's resource, where no catalogue or CRD gives it.

/// The English plural of `kind`, in lower case.
pub fn guess(kind: &str) -> String {
    let word = kind.to_ascii_lowercase();
    let consonant_y = word
        .strip_suffix('y')
        .filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u']));
    let hisses = ["ss", "us", "is", "as", "x", "z", "ch", "sh"]
        .iter()
        .any(|end| word.ends_with(end));
    match consonant_y {
        Some(stem) => format!("{stem}ies"),
        None if hisses => format!("{word}es"),
        None if word.ends_with('s') => word,
        None => format!("{word}s"),
    }
}
