//! The serde deserializer.

use std::borrow::Cow;

use serde::de::value::MapAccessDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Error, IntoDeserializer, Unexpected,
    Visitor,
};
use serde::forward_to_deserialize_any;

use super::{DecodeError, MAX_DEPTH, Reader, SERDE_JSON_PRIVATE, Token};
use crate::memory::{KIB, MIB, Pool, Reservation};

type Result<T> = std::result::Result<T, DecodeError>;

/// What all the decoded values in the process may take together.
pub(crate) static DECODED_VALUES: Pool = Pool::new(128 * MIB, 64 * KIB);

/// The least room that `Vec` and `BTreeMap` make once they hold anything, in entries.
const SMALLEST_LIST: usize = 4;
const SMALLEST_MAP: usize = 11;

/// A decoded value, and its claim on memory.
#[derive(Debug)]
pub(crate) struct Decoded<T> {
    pub(crate) value: T,
    _memory: Reservation,
}

/// How a container starts. A null stands for an empty one.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Bracket,
    Null,
}

pub(crate) struct Decoder<'de> {
    reader: Reader<'de>,
    depth: usize,
    memory: Reservation,
}

impl<'de> Decoder<'de> {
    /// Decodes the next value. On an error `reader` has not moved.
    pub(crate) fn decode<T: DeserializeOwned>(reader: &mut Reader<'de>) -> Result<Decoded<T>> {
        let mut decoder = Self {
            reader: *reader,
            depth: 0,
            memory: DECODED_VALUES.reservation(),
        };
        let value = T::deserialize(&mut decoder)?;
        *reader = decoder.reader;
        Ok(Decoded {
            value,
            _memory: decoder.memory,
        })
    }

    /// Runs `visit` on the container whose start has just been read.
    #[inline]
    fn container<T>(
        &mut self,
        start: Start,
        closer: u8,
        allocates: bool,
        visit: impl FnOnce(&mut Entries<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(DecodeError::too_deep());
        }
        self.depth += 1;
        let mut entries = Entries {
            decoder: self,
            allocates,
            count: 0,
            closed: start == Start::Null,
            key_offset: 0,
        };
        // Passed on as it is: unwrapping and wrapping it again would copy kilobytes twice.
        let mut visited = visit(&mut entries);
        // A tuple or an enum stops reading before the closing bracket.
        if !entries.closed && visited.is_ok() && !self.reader.take(closer) {
            visited = Err(DecodeError::new("has more entries than its type takes"));
        }
        self.depth -= 1;
        visited
    }

    #[inline]
    fn object<V: Visitor<'de>>(&mut self, allocates: bool, visitor: V) -> Result<V::Value> {
        let start = self.open(b'{', &visitor)?;
        self.container(start, b'}', allocates, |entries| visitor.visit_map(entries))
    }

    #[inline]
    fn open(&mut self, opener: u8, expected: &dyn de::Expected) -> Result<Start> {
        if self.reader.take(opener) {
            Ok(Start::Bracket)
        } else if self.reader.take_null() {
            Ok(Start::Null)
        } else {
            Err(self.mismatch(expected))
        }
    }

    fn number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.reader.token()? {
            Token::Number(text) => self.visit_number(text, visitor),
            Token::Null => visitor.visit_u64(0),
            other => Err(Error::invalid_type(unexpected(&other), &visitor)),
        }
    }

    fn visit_number<V: Visitor<'de>>(&self, text: &str, visitor: V) -> Result<V::Value> {
        if let Ok(unsigned) = text.parse() {
            visitor.visit_u64(unsigned)
        } else if let Ok(signed) = text.parse() {
            visitor.visit_i64(signed)
        } else {
            visitor.visit_f64(text.parse().map_err(|_| self.reader.malformed())?)
        }
    }

    #[cold]
    fn mismatch(&mut self, expected: &dyn de::Expected) -> DecodeError {
        match self.reader.token() {
            Ok(token) => Error::invalid_type(unexpected(&token), expected),
            Err(malformed) => malformed,
        }
    }
}

/// What null means, as JSON, for the k8s-openapi type of this name.
#[inline]
fn zero_value(type_name: &str) -> Option<&'static str> {
    match type_name {
        "Time" | "MicroTime" => Some(r#""0001-01-01T00:00:00Z""#),
        "Quantity" => Some("0"),
        _ => None,
    }
}

fn unexpected(token: &Token<'_>) -> Unexpected<'static> {
    match token {
        Token::Null => Unexpected::Unit,
        Token::Bool(value) => Unexpected::Bool(*value),
        Token::Number(_) => Unexpected::Float(0.0),
        Token::String(_) => Unexpected::Str(""),
        Token::List => Unexpected::Seq,
        Token::Object => Unexpected::Map,
    }
}

#[inline]
fn visit_string<'de, V: Visitor<'de>>(string: Cow<'de, str>, visitor: V) -> Result<V::Value> {
    match string {
        Cow::Borrowed(string) => visitor.visit_borrowed_str(string),
        Cow::Owned(string) => visitor.visit_string(string),
    }
}

/// Defines deserializer methods that all call `$target`.
macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.take(b'{') {
            return self.container(Start::Bracket, b'}', true, |entries| {
                visitor.visit_map(entries)
            });
        }
        match self.reader.token()? {
            Token::Null => visitor.visit_unit(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Number(text) => self.visit_number(text, visitor),
            Token::String(string) => visit_string(string, visitor),
            Token::List => self.container(Start::Bracket, b']', true, |entries| {
                visitor.visit_seq(entries)
            }),
            Token::Object => unreachable!("an object was looked for first"),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.reader.token()? {
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Null => visitor.visit_bool(false),
            other => Err(Error::invalid_type(unexpected(&other), &visitor)),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(plain) = self.reader.plain_string() {
            return visitor.visit_borrowed_str(plain);
        }
        match self.reader.token()? {
            Token::String(string) => visit_string(string, visitor),
            Token::Null => visitor.visit_borrowed_str(""),
            other => Err(Error::invalid_type(unexpected(&other), &visitor)),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.take_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let start = self.open(b'[', &visitor)?;
        self.container(start, b']', true, |entries| visitor.visit_seq(entries))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.object(true, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.object(false, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name.starts_with(SERDE_JSON_PRIVATE) {
            let mut source = serde_json::Deserializer::from_str(self.reader.skip()?);
            return source
                .deserialize_newtype_struct(name, visitor)
                .map_err(Error::custom);
        }
        let Some(zero) = zero_value(name).filter(|_| self.reader.take_null()) else {
            return visitor.visit_newtype_struct(self);
        };
        let after_null = std::mem::replace(&mut self.reader, Reader::new(zero));
        let value = visitor.visit_newtype_struct(&mut *self);
        self.reader = after_null;
        value
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.reader.token()? {
            Token::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Token::Object => self.container(Start::Bracket, b'}', false, |entries| {
                visitor.visit_enum(MapAccessDeserializer::new(entries))
            }),
            other => Err(Error::invalid_type(unexpected(&other), &visitor)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.reader.skip()?;
        visitor.visit_unit()
    }

    forward!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    forward!(number: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward!(number: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    forward!(number: deserialize_f32 deserialize_f64);
    forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple tuple_struct);
}

/// The items of a list or the members of an object.
struct Entries<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    /// False for a struct, whose fields lie in memory that is already accounted for.
    allocates: bool,
    count: usize,
    closed: bool,
    /// Where the current key is, to name it in an error.
    key_offset: usize,
}

impl Entries<'_, '_> {
    /// Collections start at `smallest` entries and are then as little as half full.
    #[inline]
    fn account_for(&mut self, entry_size: usize, smallest: usize) -> Result<()> {
        let slots = if self.count == 1 { smallest } else { 2 };
        Ok(self.decoder.memory.spend(entry_size * slots)?)
    }

    #[cold]
    fn name_member(&mut self, error: DecodeError) -> DecodeError {
        let key = self
            .decoder
            .reader
            .back_at(self.key_offset)
            .next_key(self.count == 1);
        error.in_member(&key.ok().flatten().unwrap_or_default())
    }
}

impl<'de> de::SeqAccess<'de> for Entries<'_, 'de> {
    type Error = DecodeError;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.closed = self.closed || !self.decoder.reader.next_item(self.count == 0)?;
        if self.closed {
            return Ok(None);
        }
        self.count += 1;
        self.account_for(size_of::<T::Value>(), SMALLEST_LIST)?;
        match seed.deserialize(&mut *self.decoder) {
            Ok(item) => Ok(Some(item)),
            Err(error) => Err(error.in_item(self.count - 1)),
        }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_, 'de> {
    type Error = DecodeError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if self.closed {
            return Ok(None);
        }
        self.key_offset = self.decoder.reader.offset();
        let Some(key) = self.decoder.reader.next_key(self.count == 0)? else {
            self.closed = true;
            return Ok(None);
        };
        self.count += 1;
        seed.deserialize(Key(key)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        if self.allocates {
            self.account_for(size_of::<(String, V::Value)>(), SMALLEST_MAP)?;
        }
        seed.deserialize(&mut *self.decoder)
            .map_err(|error| self.name_member(error))
    }
}

/// An object's key, which a map's type may want as a number or an enum.
struct Key<'de>(Cow<'de, str>);

impl<'de> Key<'de> {
    fn scalar<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let scalar: serde_json::Value = self.0.parse().map_err(DecodeError::custom)?;
        scalar.deserialize_any(visitor).map_err(Error::custom)
    }
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = DecodeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visit_string(self.0, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    forward!(scalar: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(scalar: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_bool);
    forward_to_deserialize_any! {
        i128 u128 f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}
