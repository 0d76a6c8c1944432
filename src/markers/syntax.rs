//! controller-gen's syntax for a marker's values.

use super::diagnostic::{Diagnostic, Span};

/// What an argument takes. The type decides how its text is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// `"Go escapes"`, `` `raw` ``, or bare up to `,`, `;` or `}`.
    Text,
    /// `a;b` or `{a,b}`.
    List,
    /// `true` or `false`.
    Bool,
    /// A decimal integer.
    Integer,
}

/// A value without its quotes, and where it was written.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

/// Reads a marker's text from left to right.
pub struct Cursor<'a> {
    marker: &'a Span,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(marker: &'a Span, position: usize) -> Self {
        Self { marker, position }
    }

    /// What is left, after skipping white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.marker.text()[self.position..].trim_start();
        self.position = self.marker.text().len() - rest.len();
        rest
    }

    pub fn is_done(&mut self) -> bool {
        self.rest().is_empty()
    }

    /// Steps over `mark` if it comes next.
    pub fn eat(&mut self, mark: char) -> bool {
        let found = self.rest().starts_with(mark);
        self.position += usize::from(found);
        found
    }

    /// An error at the next character.
    pub fn error(&mut self, message: &str) -> Diagnostic {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        Diagnostic::error(
            &self.marker.part(self.position..self.position + length),
            message,
        )
    }

    fn take(&mut self, length: usize) -> Word {
        let span = self.marker.part(self.position..self.position + length);
        self.position += length;
        Word {
            text: span.text().to_owned(),
            span,
        }
    }

    /// An argument's name.
    pub fn name(&mut self) -> Result<Word, Diagnostic> {
        let rest = self.rest();
        match rest
            .find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
            .unwrap_or(rest.len())
        {
            0 => Err(self.error(
                "expected an argument's name; write arguments as `name=value,name=value`, with no \
                 comma at the end",
            )),
            length => Ok(self.take(length)),
        }
    }

    /// The items of a value; anything but a list has one.
    pub fn value(&mut self, of: Type) -> Result<Vec<Word>, Diagnostic> {
        if of == Type::List {
            return self.list();
        }
        let word = self.text()?;
        let written = word.span.text();
        match of {
            Type::Bool if !matches!(written, "true" | "false") => Err(Diagnostic::error(
                &word.span,
                "expected `true` or `false`; write it in lower case, without quotes",
            )),
            Type::Integer if written.parse::<i32>().is_err() => Err(Diagnostic::error(
                &word.span,
                "expected a whole number; write digits only, without quotes or a unit",
            )),
            _ => Ok(vec![word]),
        }
    }

    /// A value that ends the marker, and so needs no quotes even if it holds commas.
    pub fn final_text(&mut self) -> Result<Word, Diagnostic> {
        let rest = self.rest();
        if rest.is_empty() || rest.starts_with(['"', '`']) {
            self.text()
        } else {
            Ok(self.take(rest.len()))
        }
    }

    fn list(&mut self) -> Result<Vec<Word>, Diagnostic> {
        let braced = self.eat('{');
        let (separator, ends): (_, &[char]) = if braced {
            (',', &['}'])
        } else {
            (';', &[',', '}'])
        };
        let mut items = Vec::new();
        while !self.is_done() && !self.rest().starts_with(ends) {
            items.push(self.text()?);
            if !self.eat(separator) {
                break;
            }
        }
        if braced && !self.eat('}') {
            return Err(self.error("expected `,` or `}`; write a list as `a;b` or `{a,b}`"));
        }
        Ok(items)
    }

    fn text(&mut self) -> Result<Word, Diagnostic> {
        let rest = self.rest();
        let unclosed = "this quote is never closed; a marker must fit on one line";
        if rest.starts_with(['"', '`']) {
            let length = quoted_length(rest).ok_or_else(|| self.error(unclosed))?;
            let span = self.take(length).span;
            let inner = &rest[1..length - 1];
            let text = if rest.starts_with('`') {
                Some(inner.to_owned())
            } else {
                unescape(inner)
            };
            let text = text.ok_or_else(|| {
                Diagnostic::error(
                    &span,
                    "this string has a bad escape; double each backslash, or use backticks",
                )
            })?;
            return Ok(Word { text, span });
        }
        let mut length = 0;
        while let Some(next) = rest[length..]
            .chars()
            .next()
            .filter(|next| !matches!(next, ',' | ';' | '}'))
        {
            length += if matches!(next, '"' | '`') {
                quoted_length(&rest[length..]).ok_or_else(|| self.error(unclosed))?
            } else {
                next.len_utf8()
            };
        }
        match rest[..length].trim_end().len() {
            0 => Err(self.error("expected a value; write an empty one as `\"\"`")),
            length => Ok(self.take(length)),
        }
    }
}

/// The length of the string that `text` starts with, both quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut index = 1;
    while *bytes.get(index)? != bytes[0] {
        index += if bytes[0] == b'"' && bytes[index] == b'\\' {
            2
        } else {
            1
        };
    }
    Some(index + 1)
}

/// Resolves Go's escapes, in which `\x` and octal give bytes rather than characters.
fn unescape(mut rest: &str) -> Option<String> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let letter = *escape.as_bytes().first()?;
        let (digits, radix) = match letter {
            b'x' => (1..3, 16),
            b'u' => (1..5, 16),
            b'U' => (1..9, 16),
            b'0'..=b'7' => (0..3, 8),
            _ => {
                bytes.push(
                    b"\x07\x08\x0c\n\r\t\x0b\\\""
                        [b"abfnrtv\\\"".iter().position(|known| *known == letter)?],
                );
                rest = &escape[1..];
                continue;
            }
        };
        let number = u32::from_str_radix(
            escape
                .get(digits.clone())
                .filter(|digits| !digits.starts_with('+'))?,
            radix,
        )
        .ok()?;
        if letter.eq_ignore_ascii_case(&b'u') {
            bytes.extend(char::from_u32(number)?.to_string().as_bytes());
        } else {
            bytes.push(number.try_into().ok()?);
        }
        rest = &escape[digits.end..];
    }
    bytes.extend(rest.as_bytes());
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markers::SourceFile;

    /// The items of the value that `text` starts with, and what is left after it.
    fn value(text: &str, of: Type) -> Result<(Vec<String>, String), Diagnostic> {
        let span = SourceFile::new("a.rs", text).span(0..text.len());
        let mut cursor = Cursor::new(&span, 0);
        let items = cursor.value(of)?.into_iter().map(|word| word.text);
        Ok((items.collect(), cursor.rest().to_owned()))
    }

    #[test]
    fn a_value_ends_where_controller_gen_ends_it() {
        for (text, of, expected) in [
            ("a b ,next", Type::Text, &["a b"][..]),
            (r"`a,\n`,next", Type::Text, &[r"a,\n"]),
            (r#""\"\t\u00e9\xc3\xa9\101",next"#, Type::Text, &["\"\tééA"]),
            (r#"a; "";`;`,next"#, Type::List, &["a", "", ";"]),
            ("{a, b},next", Type::List, &["a", "b"]),
            ("{},next", Type::List, &[]),
            ("-3,next", Type::Integer, &["-3"]),
        ] {
            let (items, rest) = value(text, of).unwrap();
            assert_eq!(items, expected, "{text}");
            assert_eq!(rest, ",next", "{text}");
        }
    }

    #[test]
    fn a_malformed_value_is_refused_with_its_reason() {
        for (text, of, reason) in [
            (",", Type::Text, "expected a value"),
            (r#""a\""#, Type::Text, "never closed"),
            (r#""\d""#, Type::Text, "bad escape"),
            (r#""\xff""#, Type::Text, "bad escape"),
            (r#""\400""#, Type::Text, "bad escape"),
            ("{a;b}", Type::List, "expected `,` or `}`"),
            ("\"true\"", Type::Bool, "expected `true` or `false`"),
            ("2147483648", Type::Integer, "expected a whole number"),
        ] {
            crate::testing::assert_contains(&format!("{:?}", value(text, of).unwrap_err()), reason);
        }
    }
}
