//! A JSON value in a form that is quick to write, compare and walk.
//!
//! Each node is a one-byte [`Kind`], a four-byte length and that many bytes: the text of a
//! scalar, the items of a list, or the keys and values of an object in turn. So nothing is
//! escaped, a node is passed over in one step, and equal bytes mean equal values.

use serde::Serialize;

use super::PatchError;
use crate::json::{self, DecodeError, MAX_DEPTH, Reader, Text, Token, write_joined};

const HEADER: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Rust's `None`: a member that is left out, or null in a list.
    Unset,
    Null,
    /// A number or a boolean, as JSON spells it.
    Literal,
    String,
    List,
    Object,
}

pub(crate) struct Snapshot(Vec<u8>);

/// A container whose length is yet to be written.
#[derive(Clone, Copy)]
pub(super) struct Opened(usize);

impl Snapshot {
    /// Records `value`, which is expected to take about `size_hint` bytes as JSON.
    pub(crate) fn of(value: &impl Serialize, size_hint: usize) -> Result<Self, PatchError> {
        let mut snapshot = Self(Vec::with_capacity(size_hint + size_hint / 2));
        value.serialize(&mut snapshot)?;
        Ok(snapshot)
    }

    pub(super) fn of_text(text: Text<'_>) -> Result<Self, DecodeError> {
        let mut snapshot = Self(Vec::new());
        snapshot.push_json(&mut text.reader(), 0)?;
        Ok(snapshot)
    }

    pub(crate) fn to_json(&self) -> String {
        let mut json = Vec::new();
        self.root().write_json(&mut json);
        String::from_utf8(json).expect("JSON is written from strings")
    }

    pub(super) fn root(&self) -> Captured<'_> {
        Captured(&self.0)
    }

    #[inline]
    pub(super) fn push(&mut self, kind: Kind, text: &str) {
        let [a, b, c, d] = (text.len() as u32).to_le_bytes();
        self.0.extend_from_slice(&[kind as u8, a, b, c, d]);
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub(super) fn open(&mut self, kind: Kind) -> Opened {
        self.0.extend_from_slice(&[kind as u8, 0, 0, 0, 0]);
        Opened(self.0.len())
    }

    #[inline]
    pub(super) fn close(&mut self, Opened(start): Opened) {
        let length = (self.0.len() - start) as u32;
        self.0[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Records a map's key. JSON writes numbers and booleans as strings there.
    #[inline]
    pub(super) fn push_key(&mut self, key: &(impl Serialize + ?Sized)) -> Result<(), PatchError> {
        let start = self.0.len();
        key.serialize(&mut *self)?;
        match Captured(&self.0[start..]).kind() {
            Kind::String => {}
            Kind::Literal => self.0[start] = Kind::String as u8,
            _ => return Err(PatchError::Unserializable),
        }
        Ok(())
    }

    pub(super) fn push_json(
        &mut self,
        reader: &mut Reader<'_>,
        depth: usize,
    ) -> Result<(), DecodeError> {
        if depth > MAX_DEPTH {
            return Err(DecodeError::too_deep());
        }
        let mut first = true;
        match reader.token()? {
            Token::Null => self.push(Kind::Null, ""),
            Token::Bool(value) => self.push_bool(value),
            Token::Number(text) => self.push(Kind::Literal, text),
            Token::String(text) => self.push(Kind::String, &text),
            Token::List => {
                let list = self.open(Kind::List);
                while reader.next_item(std::mem::take(&mut first))? {
                    self.push_json(reader, depth + 1)?;
                }
                self.close(list);
            }
            Token::Object => {
                let object = self.open(Kind::Object);
                while let Some(key) = reader.next_key(std::mem::take(&mut first))? {
                    self.push(Kind::String, &key);
                    self.push_json(reader, depth + 1)?;
                }
                self.close(object);
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn push_bool(&mut self, value: bool) {
        self.push(Kind::Literal, if value { "true" } else { "false" });
    }
}

/// One value in a [`Snapshot`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Captured<'a>(&'a [u8]);

impl<'a> Captured<'a> {
    pub(super) const UNSET: Self = Captured(&[Kind::Unset as u8, 0, 0, 0, 0]);

    #[inline]
    pub(super) fn kind(self) -> Kind {
        use Kind::*;
        [Unset, Null, Literal, String, List, Object][usize::from(self.0[0])]
    }

    /// The text of a scalar.
    pub(super) fn text(self) -> &'a str {
        str::from_utf8(self.bytes()).expect("scalars are recorded from strings")
    }

    /// The text of a scalar, for comparing.
    pub(super) fn bytes(self) -> &'a [u8] {
        &self.0[HEADER..]
    }

    pub(super) fn is_container(self) -> bool {
        matches!(self.kind(), Kind::List | Kind::Object)
    }

    /// The items of a list.
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = if self.is_container() {
            self.bytes()
        } else {
            &[]
        };
        std::iter::from_fn(move || {
            let [_kind, length @ ..] = *rest.first_chunk::<HEADER>()?;
            rest.split_off(..HEADER + u32::from_le_bytes(length) as usize)
                .map(Captured)
        })
    }

    /// The keys and values of an object, without the members that are unset.
    pub(super) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut nodes = self.items();
        std::iter::from_fn(move || nodes.next().zip(nodes.next()))
            .filter(|(_, value)| value.kind() != Kind::Unset)
    }

    pub(super) fn write_json(self, out: &mut Vec<u8>) {
        match self.kind() {
            Kind::Unset | Kind::Null => out.extend_from_slice(b"null"),
            Kind::Literal => out.extend_from_slice(self.bytes()),
            Kind::String => json::write(out, self.text()),
            Kind::List => write_joined(out, *b"[]", self.items(), |out, item| item.write_json(out)),
            Kind::Object => write_object(out, self.members(), |out, value| value.write_json(out)),
        }
    }
}

/// Writes a JSON object, leaving its values to `write_value`.
pub(super) fn write_object<'a, T>(
    out: &mut Vec<u8>,
    members: impl Iterator<Item = (Captured<'a>, T)>,
    write_value: impl Fn(&mut Vec<u8>, T),
) {
    write_joined(out, *b"{}", members, |out, (key, value)| {
        key.write_json(out);
        out.push(b':');
        write_value(out, value);
    });
}
