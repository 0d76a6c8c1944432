//! Splits JSON text into tokens.

use std::borrow::Cow;

use super::DecodeError;

type Result<T> = std::result::Result<T, DecodeError>;

/// A scalar, or the opening bracket of a container.
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    List,
    Object,
}

/// A position in JSON text.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    /// The text that has not been read.
    #[inline]
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    /// The first byte of the next token, or `None` at the end of the text.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.offset)?;
            if byte > b' ' || !byte.is_ascii_whitespace() {
                return Some(byte);
            }
            self.offset += 1;
        }
    }

    /// Reads the one-byte token `byte` if it comes next.
    #[inline]
    pub(crate) fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    #[inline]
    pub(crate) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.take(byte) {
            Ok(())
        } else {
            Err(self.malformed())
        }
    }

    /// Checks that nothing but white space is left.
    pub(crate) fn expect_end(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.malformed()))
    }

    /// Reads `null` if it comes next.
    #[inline]
    pub(crate) fn take_null(&mut self) -> bool {
        self.peek() == Some(b'n') && self.take_word("null")
    }

    fn take_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        if found {
            self.offset += word.len();
        }
        found
    }

    pub(crate) fn token(&mut self) -> Result<Token<'a>> {
        Ok(match self.peek() {
            Some(b'"') => Token::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => Token::Number(self.number()),
            _ if self.take(b'{') => Token::Object,
            _ if self.take(b'[') => Token::List,
            _ if self.take_word("true") => Token::Bool(true),
            _ if self.take_word("false") => Token::Bool(false),
            _ if self.take_word("null") => Token::Null,
            _ => return Err(self.malformed()),
        })
    }

    /// Inside a list: moves to the next item, or past the `]` if there is none.
    #[inline]
    pub(crate) fn next_item(&mut self, first: bool) -> Result<bool> {
        self.next_entry(first, b']')
    }

    /// Inside an object: reads the next key and its colon, or the `}` if there is none.
    #[inline]
    pub(crate) fn next_key(&mut self, first: bool) -> Result<Option<Cow<'a, str>>> {
        if !self.next_entry(first, b'}')? {
            return Ok(None);
        }
        let key = self.string()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    #[inline]
    pub(super) fn next_entry(&mut self, first: bool, closer: u8) -> Result<bool> {
        if self.take(closer) {
            return Ok(false);
        }
        if !first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    fn number(&mut self) -> &'a str {
        let rest = self.rest();
        let length = (rest.bytes())
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
            .count();
        self.offset += length;
        &rest[..length]
    }

    #[inline]
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        match self.plain_string() {
            Some(plain) => Ok(Cow::Borrowed(plain)),
            None => self.escaped_string().map(Cow::Owned),
        }
    }

    /// Reads a string if one without escapes comes next.
    #[inline]
    pub(super) fn plain_string(&mut self) -> Option<&'a str> {
        if self.peek()? != b'"' {
            return None;
        }
        let start = self.offset + 1;
        let (end, b'"') = find_quote_or_backslash(self.text.as_bytes(), start)? else {
            return None;
        };
        self.offset = end + 1;
        self.text.get(start..end)
    }

    fn escaped_string(&mut self) -> Result<String> {
        self.expect(b'"')?;
        let mut string = String::with_capacity(32);
        while let Some((end, byte)) = find_quote_or_backslash(self.text.as_bytes(), self.offset) {
            string.push_str(&self.text[self.offset..end]);
            self.offset = end + 1;
            if byte == b'"' {
                return Ok(string);
            }
            string.push(self.escape()?);
        }
        Err(self.malformed())
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<char> {
        let character = match self.text.as_bytes().get(self.offset) {
            Some(b'u') => return self.unicode_escape(),
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.malformed()),
        };
        self.offset += 1;
        Ok(character)
    }

    /// Half of a surrogate pair becomes U+FFFD, as in Go.
    fn unicode_escape(&mut self) -> Result<char> {
        let first = self.code_unit("u").ok_or_else(|| self.malformed())?;
        if let Some(character) = char::from_u32(first.into()) {
            return Ok(character);
        }
        let mut ahead = *self;
        if let Some(second) = ahead.code_unit("\\u")
            && let Some(Ok(character)) = char::decode_utf16([first, second]).next()
        {
            *self = ahead;
            return Ok(character);
        }
        Ok(char::REPLACEMENT_CHARACTER)
    }

    fn code_unit(&mut self, prefix: &str) -> Option<u16> {
        let digits = self.rest().strip_prefix(prefix)?.get(..4)?;
        let unit = u16::from_str_radix(digits, 16).ok()?;
        self.offset += prefix.len() + digits.len();
        Some(unit)
    }

    /// Passes over one value and returns its text. Inside a container only quotes and
    /// brackets are looked at: whatever reads that text later checks the rest.
    pub(crate) fn skip(&mut self) -> Result<&'a str> {
        let opens = matches!(self.peek(), Some(b'{' | b'[' | b'"'));
        let start = self.offset;
        if opens {
            let end = find_end(self.text.as_bytes(), start);
            self.offset = end.ok_or_else(|| DecodeError::syntax(self.text.len()))?;
        } else {
            self.token()?;
        }
        Ok(&self.text[start..self.offset])
    }

    #[cold]
    pub(super) fn malformed(&self) -> DecodeError {
        DecodeError::syntax(self.offset)
    }
}

/// The offset just past the string or container that starts at `offset`.
fn find_end(bytes: &[u8], mut offset: usize) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        let byte = *bytes.get(offset)?;
        offset += 1;
        match byte {
            b'"' => offset = find_string_end(bytes, offset)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => continue,
        }
        if depth == 0 {
            return Some(offset);
        }
    }
}

#[inline]
fn find_string_end(bytes: &[u8], mut offset: usize) -> Option<usize> {
    loop {
        match find_quote_or_backslash(bytes, offset)? {
            (quote, b'"') => return Some(quote + 1),
            (backslash, _) => offset = backslash + 2,
        }
    }
}

/// Looks at eight bytes at a time. Most strings are too short to repay a call to `memchr`.
#[inline]
fn find_quote_or_backslash(bytes: &[u8], mut offset: usize) -> Option<(usize, u8)> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest bit set in the result is in the first byte of `word` that equals `byte`.
    let matches = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    while let Some(chunk) = bytes.get(offset..)?.first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let found = matches(word, b'"') | matches(word, b'\\');
        if found != 0 {
            let index = found.trailing_zeros() as usize / 8;
            return Some((offset + index, chunk[index]));
        }
        offset += chunk.len();
    }
    (offset..)
        .zip(bytes[offset..].iter().copied())
        .find(|(_, byte)| matches!(byte, b'"' | b'\\'))
}
