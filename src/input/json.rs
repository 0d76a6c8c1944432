//! JSON as text: making a file's compact, and finding the parts of compact JSON without parsing it.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Number;

use crate::yaml::{Fault, MAX_DEPTH, Transcript, float};

/// Reads one JSON value after another, telling `reached` how many bytes are done.
pub(super) fn transcribe(text: &str, reached: &mut dyn FnMut(usize)) -> Result<Transcript, Fault> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    if let Some(error) = values.find_map(Result::err) {
        return Err(Fault::Syntax(error.to_string()));
    }
    let mut out = Transcript::default();
    out.json.push(b'[');
    let (bytes, mut at, mut line, mut depth) = (text.as_bytes(), 0, 1, 0);
    while let Some(&first) = bytes.get(at) {
        if first.is_ascii_whitespace() {
            line += usize::from(first == b'\n');
            at += 1;
            continue;
        }
        if depth == 0 {
            out.separate();
        }
        out.mark(line);
        let token = &text[at..token_end(bytes, at)];
        let refuse = |what| Fault::Syntax(format!("{what} at line {line}"));
        match first {
            // The check above lets half a surrogate pair through, and a number of any size.
            b'"' if token.contains("\\u") => {
                let string = serde_json::from_str::<String>(token);
                out.write(&string.map_err(|_| refuse("a \\u escape is not a character"))?);
            }
            b'-' | b'0'..=b'9' => {
                let integer = token.parse().ok().and_then(Number::from_i128);
                let number = integer.or_else(|| float(token.parse().ok()?));
                out.write(&number.ok_or_else(|| refuse("a number is out of range"))?);
            }
            _ => out.json.extend(token.as_bytes()),
        }
        match first {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Fault::TooComplex),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        // A document, or an item of a `List`.
        if first == b'}' && matches!(depth, 0 | 2) {
            reached(at);
        }
        at += token.len();
    }
    out.json.push(b']');
    Ok(out)
}

/// Where the token at `start` of valid JSON ends.
fn token_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    match json[start] {
        b'"' => {
            while json[at] != b'"' {
                at += if json[at] == b'\\' { 2 } else { 1 };
            }
            at + 1
        }
        b'{' | b'}' | b'[' | b']' | b',' | b':' => at,
        _ => {
            while matches!(
                json.get(at),
                Some(b'0'..=b'9' | b'a'..=b'z' | b'E' | b'+' | b'-' | b'.')
            ) {
                at += 1;
            }
            at
        }
    }
}

/// One value within the valid, compact JSON of a [`Transcript`].
#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    /// Where it starts in the whole.
    pub offset: usize,
    pub json: &'a [u8],
}

impl<'a> Slice<'a> {
    pub fn of(whole: &'a [u8], range: Range<usize>) -> Self {
        Self {
            offset: range.start,
            json: &whole[range],
        }
    }

    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.json.len()
    }

    pub fn is_null(self) -> bool {
        self.json == b"null"
    }

    pub fn is_mapping(self) -> bool {
        self.json[0] == b'{'
    }

    pub fn is_list(self) -> bool {
        self.json[0] == b'['
    }

    /// The string that this is, or an empty one.
    pub fn text(self) -> Cow<'a, str> {
        match self.json {
            [b'"', inside @ .., _] if !inside.contains(&b'\\') => {
                str::from_utf8(inside).unwrap_or_default().into()
            }
            [b'"', ..] => serde_json::from_slice(self.json).unwrap_or_default(),
            _ => "".into(),
        }
    }

    /// The elements of a list. Anything else has none.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.parts(self.is_list())
    }

    /// The keys and values of a mapping. Anything else has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut parts = self.parts(self.is_mapping());
        iter::from_fn(move || parts.next().zip(parts.next()))
    }

    /// The value of each of `keys`, unless it is missing or null.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        let mut values = [None; N];
        for (key, value) in self.members() {
            let key = key.text();
            if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
                values[index] = Some(value).filter(|value| !value.is_null());
            }
        }
        values
    }

    fn parts(self, has_any: bool) -> impl Iterator<Item = Self> {
        let mut start = 1;
        iter::from_fn(move || {
            if !has_any || start + 1 >= self.json.len() {
                return None;
            }
            let (mut end, mut depth) = (start, 0);
            while depth > 0 || end == start {
                match self.json[end] {
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => depth -= 1,
                    _ => {}
                }
                end = token_end(self.json, end);
            }
            let part = Self {
                offset: self.offset + start,
                json: &self.json[start..end],
            };
            start = end + 1;
            Some(part)
        })
    }
}
