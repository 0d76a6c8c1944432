//! Splits JSON text into tokens.

use std::borrow::Cow;

use super::{DecodeError, scan, unescape};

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

    /// A reader of the same text at an offset that this one has been at.
    pub(super) fn back_at(self, offset: usize) -> Self {
        Self { offset, ..self }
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
    #[inline(always)]
    pub(crate) fn next_key(&mut self, first: bool) -> Result<Option<Cow<'a, str>>> {
        if self.has_at(self.offset, b'}') {
            self.offset += 1;
            return Ok(None);
        }
        match self.compact_key(first) {
            Some(key) => Ok(Some(Cow::Borrowed(key))),
            None => self.any_key(first),
        }
    }

    /// Reads an object. `read_value` must read or skip the value of each key that it is given.
    #[inline]
    pub(crate) fn each_member<E: From<DecodeError>>(
        &mut self,
        mut read_value: impl FnMut(&str, &mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.expect(b'{')?;
        let mut first = true;
        while let Some(key) = self.next_key(std::mem::take(&mut first))? {
            read_value(&key, self)?;
        }
        Ok(())
    }

    /// Reads a key that has no escapes and no white space around it, as nearly all do.
    fn compact_key(&mut self, first: bool) -> Option<&'a str> {
        if !first && !self.has_at(self.offset, b',') {
            return None;
        }
        let (key, end) = self.plain_string_at(self.offset + usize::from(!first))?;
        self.has_at(end, b':').then(|| {
            self.offset = end + 1;
            key
        })
    }

    #[inline(never)]
    fn any_key(&mut self, first: bool) -> Result<Option<Cow<'a, str>>> {
        if !self.next_entry(first, b'}')? {
            return Ok(None);
        }
        let key = self.string()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    #[inline]
    fn next_entry(&mut self, first: bool, closer: u8) -> Result<bool> {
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
    fn string(&mut self) -> Result<Cow<'a, str>> {
        self.peek();
        match self.plain_string() {
            Some(plain) => Ok(Cow::Borrowed(plain)),
            None => self.escaped_string().map(Cow::Owned),
        }
    }

    /// Reads a string if one without escapes comes next, with no white space before it.
    pub(super) fn plain_string(&mut self) -> Option<&'a str> {
        let (string, end) = self.plain_string_at(self.offset)?;
        self.offset = end;
        Some(string)
    }

    #[inline(always)]
    fn plain_string_at(&self, quote: usize) -> Option<(&'a str, usize)> {
        if !self.has_at(quote, b'"') {
            return None;
        }
        let (end, b'"') = scan::quote_or_backslash(self.text.as_bytes(), quote + 1)? else {
            return None;
        };
        Some((self.text.get(quote + 1..end)?, end + 1))
    }

    #[inline(always)]
    fn has_at(&self, offset: usize, byte: u8) -> bool {
        self.text.as_bytes().get(offset) == Some(&byte)
    }

    fn escaped_string(&mut self) -> Result<String> {
        self.expect(b'"')?;
        let (string, end) = unescape::string_at(self.text.as_bytes(), self.offset)?;
        self.offset = end;
        Ok(string)
    }

    /// Passes over one value and returns its text. Inside a container only quotes and
    /// brackets are looked at: whatever reads that text later checks the rest.
    pub(crate) fn skip(&mut self) -> Result<&'a str> {
        let first = self.peek();
        let (bytes, start) = (self.text.as_bytes(), self.offset);
        let end = match first {
            Some(b'{' | b'[') => scan::container_end(bytes, start + 1),
            Some(b'"') => scan::string_end(bytes, start + 1),
            _ => self.token().map(|_| Some(self.offset))?,
        };
        self.offset = end.ok_or_else(|| DecodeError::syntax(bytes.len()))?;
        Ok(&self.text[start..self.offset])
    }

    #[cold]
    pub(super) fn malformed(&self) -> DecodeError {
        DecodeError::syntax(self.offset)
    }
}
