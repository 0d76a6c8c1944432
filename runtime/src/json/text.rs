//! Finds parts of a JSON value without decoding the rest.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::{DecodeError, Decoded, Decoder, Reader};

type Result<T> = std::result::Result<T, DecodeError>;

/// Text that starts with a JSON value. Whatever follows that value is never read, so finding a
/// value does not cost a search for its end.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a>(&'a str);

impl<'a> Text<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn reader(self) -> Reader<'a> {
        Reader::new(self.0)
    }

    pub(crate) fn is_null(self) -> bool {
        self.reader().take_null()
    }

    pub(crate) fn is_object(self) -> bool {
        self.reader().take(b'{')
    }

    pub(crate) fn is_list(self) -> bool {
        self.reader().take(b'[')
    }

    /// The value's own text.
    pub(crate) fn source(self) -> Result<&'a str> {
        self.reader().skip()
    }

    pub(crate) fn decode<T: DeserializeOwned>(self) -> Result<Decoded<T>> {
        Decoder::decode(&mut self.reader())
    }

    /// An object's members. Anything else has none.
    pub(crate) fn members(self) -> Members<'a> {
        let mut reader = self.reader();
        Members {
            finished: !reader.take(b'{'),
            reader,
            first: true,
        }
    }

    /// A list's items.
    pub(crate) fn items(self) -> Result<Vec<Self>> {
        let mut reader = self.reader();
        reader.expect(b'[')?;
        let mut items = Vec::new();
        while reader.next_item(items.is_empty())? {
            items.push(Self(reader.skip()?));
        }
        Ok(items)
    }

    /// The value under these keys, unless it is missing or null.
    pub(crate) fn get(self, path: &[&str]) -> Result<Option<Self>> {
        let Some((wanted, deeper)) = path.split_first() else {
            return Ok((!self.is_null()).then_some(self));
        };
        let mut members = self.members();
        while let Some((key, value)) = members.next()? {
            if key == *wanted {
                return value.get(deeper);
            }
        }
        Ok(None)
    }

    /// Decodes the value under these keys, unless it is missing or null.
    pub(crate) fn decode_at<T: DeserializeOwned>(
        self,
        path: &[&str],
    ) -> Result<Option<Decoded<T>>> {
        self.get(path)?
            .map(Self::decode)
            .transpose()
            .map_err(|error| error.under(path))
    }

    /// Whether both hold the same under these keys, however it is spelled and ordered.
    pub(crate) fn same_at(self, other: Self, path: &[&str]) -> Result<bool> {
        match (self.get(path)?, other.get(path)?) {
            (Some(ours), Some(theirs)) => Ok(ours.source()? == theirs.source()?
                || ours.decode::<serde_json::Value>()?.value
                    == theirs.decode::<serde_json::Value>()?.value),
            (ours, theirs) => Ok(ours.is_none() && theirs.is_none()),
        }
    }
}

/// The members of an object, each passed over only when the next is asked for.
pub(crate) struct Members<'a> {
    reader: Reader<'a>,
    first: bool,
    finished: bool,
}

impl<'a> Members<'a> {
    pub(crate) fn next(&mut self) -> Result<Option<(Cow<'a, str>, Text<'a>)>> {
        if self.finished {
            return Ok(None);
        }
        let first = std::mem::take(&mut self.first);
        if !first {
            self.reader.skip()?;
        }
        let key = self.reader.next_key(first)?;
        self.finished = key.is_none();
        Ok(key.map(|key| (key, Text(self.reader.rest()))))
    }
}
