//! As much of a Go file as an import needs: its markers and its functions.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::blueprint::Place;

/// Comments and literals: only inside these can text look like code without being so.
static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//[^\n]*|(?s:/\*.*?\*/)|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#)
        .expect("a valid pattern")
});

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^func\s*(?:\(\s*(?:\w+\s+|\w*\s*\*\s*)?(\w+)[^)]*\))?\s*(\w+)")
        .expect("a valid pattern")
});

pub struct GoFile {
    /// Each line comment that starts with `+`, from there on.
    markers: Vec<(Place, String)>,
    pub functions: Vec<Function>,
    /// The text without its comments.
    pub code: String,
}

pub struct Function {
    pub place: Place,
    /// The type that it is a method of, or nothing.
    pub receiver: String,
    pub name: String,
}

impl GoFile {
    pub fn new(path: &str, text: &str) -> Self {
        let is_built = !text.lines().any(|line| line == "//go:build ignore");
        let text = if is_built { text } else { "" };
        let place = |line| Place {
            file: path.to_owned(),
            line,
        };
        let (mut markers, mut code) = (Vec::new(), String::new());
        let (mut line, mut end) = (1, 0);
        for found in NOT_CODE.find_iter(text) {
            let (before, token) = (&text[end..found.start()], found.as_str());
            line += before.matches('\n').count();
            code += before;
            let comment = token.strip_prefix("//").map(str::trim);
            if let Some(marker) = comment.filter(|it| it.starts_with('+')) {
                markers.push((place(line), marker.to_owned()));
            }
            let breaks = token.matches('\n').count();
            if breaks == 0 && !token.starts_with('/') {
                code += token;
            }
            code += &"\n".repeat(breaks);
            (line, end) = (line + breaks, found.end());
        }
        code += &text[end..];

        let mut functions = Vec::new();
        (line, end) = (1, 0);
        for found in FUNCTION.captures_iter(&code) {
            let start = found.get(0).map_or(0, |whole| whole.start());
            line += code[end..start].matches('\n').count();
            end = start;
            functions.push(Function {
                place: place(line),
                receiver: found.get(1).map_or("", |it| it.as_str()).to_owned(),
                name: found[2].to_owned(),
            });
        }
        Self {
            markers,
            functions,
            code,
        }
    }
}

/// The markers in `files` that start with `prefix`.
pub fn markers<'a>(files: &'a [GoFile], prefix: &str) -> Vec<&'a (Place, String)> {
    let all = files.iter().flat_map(|file| &file.markers);
    all.filter(|(_, text)| text.starts_with(prefix)).collect()
}

/// The methods in `files` that have one of `names`.
pub fn methods<'a>(files: &'a [GoFile], names: &[&str]) -> Vec<&'a Function> {
    let all = files.iter().flat_map(|file| &file.functions);
    all.filter(|it| !it.receiver.is_empty() && names.contains(&it.name.as_str()))
        .collect()
}

/// The folder, and so the package, that `place` is in.
pub fn package(place: &Place) -> &str {
    place.file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl fmt::Display for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.receiver.is_empty() { "" } else { "." };
        write!(
            formatter,
            "{}{dot}{} ({})",
            self.receiver, self.name, self.place
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Lines of Go, and the marker or function that each is.
    const PIECES: [(&str, &str); 11] = [
        ("// +a:b=\"`\"", "+a:b=\"`\""),
        ("\t//+c  ", "+c"),
        ("func (r *Pod) Default() {}", "Pod.Default"),
        ("func (Hook) Handle(\n\tctx C,\n) {}", "Hook.Handle"),
        (
            "func (v Check[T]) ValidateCreate() {}",
            "Check.ValidateCreate",
        ),
        ("func main() {}", "main"),
        ("var a = `\n// +no\nfunc No() {}\n`", ""),
        ("/*\n// +no\nfunc No() {}\n*/", ""),
        ("var b, c = \"\\\" // +no /*\", '\"'", ""),
        ("// // +no, and it's not `closed", ""),
        ("var é = '`'", ""),
    ];

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn only_real_markers_and_functions_are_found_and_at_their_lines(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12),
        ) {
            let (mut text, mut expected) = (String::new(), Vec::new());
            for (source, meaning) in pieces {
                if !meaning.is_empty() {
                    expected.push(format!("{meaning} (a.go:{})", text.lines().count() + 1));
                }
                text.extend([source, "\n"]);
            }
            let file = GoFile::new("a.go", &text);
            let markers = file.markers.iter().map(|(place, text)| format!("{text} ({place})"));
            let functions = file.functions.iter().map(Function::to_string);
            let mut found: Vec<_> = markers.chain(functions).collect();
            found.sort();
            expected.sort();
            prop_assert_eq!(found, expected);
        }
    }
}
