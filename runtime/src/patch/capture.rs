//! The serde serializer that writes a [`Snapshot`], giving values the shapes that serde_json does.

use serde::ser::{self, Serialize};

use super::PatchError;
use super::snapshot::{Kind, Opened, Snapshot};
use crate::json::{Reader, SERDE_JSON_PRIVATE};

type Result<T = ()> = std::result::Result<T, PatchError>;

macro_rules! integers {
    ($($method:ident($integer:ty))*) => {$(
        #[inline]
        fn $method(self, value: $integer) -> Result {
            self.push(Kind::Literal, itoa::Buffer::new().format(value));
            Ok(())
        }
    )*};
}

impl Snapshot {
    #[inline]
    fn container(&mut self, kind: Kind, variant: Option<&str>) -> Container<'_> {
        let wrapper = variant.map(|variant| {
            let wrapper = self.open(Kind::Object);
            self.push(Kind::String, variant);
            wrapper
        });
        Container {
            opened: Some(self.open(kind)),
            wrapper,
            snapshot: self,
        }
    }

    fn push_as_serde_json(&mut self, value: &(impl Serialize + ?Sized)) -> Result {
        let text = serde_json::to_string(value).map_err(|_| PatchError::Unserializable)?;
        Ok(self.push_json(&mut Reader::new(&text), 0)?)
    }
}

impl<'a> ser::Serializer for &'a mut Snapshot {
    type Ok = ();
    type Error = PatchError;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.push_bool(value);
        Ok(())
    }

    fn serialize_f32(self, value: f32) -> Result {
        self.push_as_serde_json(&value)
    }

    fn serialize_f64(self, value: f64) -> Result {
        self.push_as_serde_json(&value)
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.push(Kind::String, value);
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Result {
        self.push(Kind::Unset, "");
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        self.push(Kind::Null, "");
        Ok(())
    }

    fn serialize_unit_struct(self, _name: &'static str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(
        self,
        _name: &'static str,
        _index: u32,
        variant: &'static str,
    ) -> Result {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        value: &T,
    ) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        _index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result {
        self.collect_map([(variant, value)])
    }

    #[inline]
    fn serialize_seq(self, _length: Option<usize>) -> Result<Container<'a>> {
        Ok(self.container(Kind::List, None))
    }

    fn serialize_tuple(self, _length: usize) -> Result<Container<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _name: &'static str, _length: usize) -> Result<Container<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _name: &'static str,
        _index: u32,
        variant: &'static str,
        _length: usize,
    ) -> Result<Container<'a>> {
        Ok(self.container(Kind::List, Some(variant)))
    }

    #[inline]
    fn serialize_map(self, _length: Option<usize>) -> Result<Container<'a>> {
        Ok(self.container(Kind::Object, None))
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, _length: usize) -> Result<Container<'a>> {
        if name.starts_with(SERDE_JSON_PRIVATE) {
            return Ok(Container {
                snapshot: self,
                opened: None,
                wrapper: None,
            });
        }
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _name: &'static str,
        _index: u32,
        variant: &'static str,
        _length: usize,
    ) -> Result<Container<'a>> {
        Ok(self.container(Kind::Object, Some(variant)))
    }
}

/// A list or an object that is being written.
pub(crate) struct Container<'a> {
    snapshot: &'a mut Snapshot,
    /// `None` for serde_json's own structs, whose one field is a value as JSON text.
    opened: Option<Opened>,
    /// The `{"Variant": …}` around an enum's fields.
    wrapper: Option<Opened>,
}

impl Container<'_> {
    #[inline]
    fn field(&mut self, key: &'static str, value: &(impl Serialize + ?Sized)) -> Result {
        if key.starts_with(SERDE_JSON_PRIVATE) {
            return self.json_text(value);
        }
        self.snapshot.push(Kind::String, key);
        value.serialize(&mut *self.snapshot)
    }

    #[cold]
    fn json_text(&mut self, text: &(impl Serialize + ?Sized)) -> Result {
        let text = Snapshot::of(&text, 0)?;
        Ok(self
            .snapshot
            .push_json(&mut Reader::new(text.root().text()), 0)?)
    }

    #[inline]
    fn finish(self) -> Result {
        if let Some(opened) = self.opened {
            self.snapshot.close(opened);
        }
        if let Some(wrapper) = self.wrapper {
            self.snapshot.close(wrapper);
        }
        Ok(())
    }
}

/// Implements serde's traits for containers, which differ only in how they take an entry.
macro_rules! containers {
    ($($name:ident { $($methods:tt)* })*) => {$(
        impl ser::$name for Container<'_> {
            type Ok = ();
            type Error = PatchError;

            $($methods)*

            #[inline]
            fn end(self) -> Result {
                self.finish()
            }
        }
    )*};
}

macro_rules! takes_values {
    ($method:ident) => {
        #[inline]
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
            value.serialize(&mut *self.snapshot)
        }
    };
}

macro_rules! takes_fields {
    () => {
        #[inline]
        fn serialize_field<T: Serialize + ?Sized>(
            &mut self,
            key: &'static str,
            value: &T,
        ) -> Result {
            self.field(key, value)
        }
    };
}

containers! {
    SerializeSeq { takes_values!(serialize_element); }
    SerializeTuple { takes_values!(serialize_element); }
    SerializeTupleStruct { takes_values!(serialize_field); }
    SerializeTupleVariant { takes_values!(serialize_field); }
    SerializeStruct { takes_fields!(); }
    SerializeStructVariant { takes_fields!(); }
    SerializeMap {
        #[inline]
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
            self.snapshot.push_key(key)
        }

        takes_values!(serialize_value);
    }
}
