//! JSON that is split up only along the paths that are visited. The rest is copied as text.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::path::PathSegment;
use crate::json::{self, DecodeError, Reader, Text, write_joined};

type Result<T> = std::result::Result<T, DecodeError>;
pub(super) type Members<'a> = Vec<(Cow<'a, str>, LazyJson<'a>)>;

#[derive(Clone)]
pub(super) enum LazyJson<'a> {
    Text(Cow<'a, str>),
    Object(Members<'a>),
    List(Vec<LazyJson<'a>>),
}

impl<'a> LazyJson<'a> {
    pub(super) const NULL: Self = Self::Text(Cow::Borrowed("null"));

    pub(super) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self::Text(
            serde_json::to_string(value)
                .expect("plain data serialises")
                .into(),
        )
    }

    /// Reads the next value, splitting its outermost level.
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        if reader.take(b'{') {
            let mut members = Vec::with_capacity(8);
            while let Some(key) = reader.next_key(members.is_empty())? {
                members.push((key, Self::Text(reader.skip()?.into())));
            }
            Ok(Self::Object(members))
        } else if reader.take(b'[') {
            let mut items = Vec::new();
            while reader.next_item(items.is_empty())? {
                items.push(Self::Text(reader.skip()?.into()));
            }
            Ok(Self::List(items))
        } else {
            Ok(Self::Text(reader.skip()?.into()))
        }
    }

    fn split(&mut self) -> Result<&mut Self> {
        match self {
            Self::Text(Cow::Borrowed(text)) => *self = Self::read(&mut Reader::new(text))?,
            Self::Text(Cow::Owned(text)) => {
                *self = LazyJson::read(&mut Reader::new(text))?.into_owned()
            }
            Self::Object(_) | Self::List(_) => {}
        }
        Ok(self)
    }

    fn into_owned(self) -> LazyJson<'static> {
        let owned = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Text(text) => LazyJson::Text(owned(text)),
            Self::List(items) => LazyJson::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => LazyJson::Object(
                (members.into_iter())
                    .map(|(key, value)| (owned(key), value.into_owned()))
                    .collect(),
            ),
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Text(text) if text == "null")
    }

    /// An object's members. Anything else has none.
    pub(super) fn members(&mut self) -> Result<Option<&mut Members<'a>>> {
        Ok(match self.split()? {
            Self::Object(members) => Some(members),
            _ => None,
        })
    }

    /// A list's items or an object's values, the latter with their keys.
    pub(super) fn children(&mut self) -> Result<Vec<(Option<&str>, &mut Self)>> {
        Ok(match self.split()? {
            Self::List(items) => items.iter_mut().map(|item| (None, item)).collect(),
            Self::Object(members) => (members.iter_mut())
                .map(|(key, value)| (Some(&**key), value))
                .collect(),
            Self::Text(_) => Vec::new(),
        })
    }

    pub(super) fn member(&mut self, name: &str) -> Result<Option<&mut Self>> {
        let mut members = self.members()?.into_iter().flatten();
        Ok(members.find(|(key, _)| key == name).map(|(_, value)| value))
    }

    /// The value under `fields`, none of which may fan out.
    pub(super) fn descend(&mut self, fields: &[PathSegment]) -> Result<Option<&mut Self>> {
        let mut node = self;
        for name in fields.iter().filter_map(PathSegment::field) {
            match node.member(name)? {
                Some(member) => node = member,
                None => return Ok(None),
            }
        }
        Ok(Some(node))
    }

    /// Calls `visit` on every value that `steps` lead to, in document order.
    pub(super) fn for_each<E: From<DecodeError>>(
        &mut self,
        steps: &[PathSegment],
        visit: &mut impl FnMut(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let fan_out = steps.iter().position(PathSegment::fans_out);
        match (
            self.descend(&steps[..fan_out.unwrap_or(steps.len())])?,
            fan_out,
        ) {
            (None, _) => Ok(()),
            (Some(node), None) => visit(node),
            (Some(node), Some(index)) => (node.children()?.into_iter())
                .try_for_each(|(_, child)| child.for_each(&steps[index + 1..], visit)),
        }
    }

    pub(super) fn remove(&mut self, name: &str) -> Result<Option<Self>> {
        Ok(self.members()?.and_then(|members| {
            let index = members.iter().position(|(key, _)| key == name)?;
            Some(members.remove(index).1)
        }))
    }

    /// Removes every field that `steps` lead to, and says whether there was one.
    pub(super) fn remove_all(&mut self, steps: &[PathSegment]) -> Result<bool> {
        let (parents, field) = steps.split_at(steps.len() - 1);
        let mut found = false;
        self.for_each::<DecodeError>(parents, &mut |parent| {
            if let Some(name) = field[0].field() {
                found |= parent.remove(name)?.is_some();
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Its members, after replacing anything but an object with an empty one.
    pub(super) fn make_object(&mut self) -> Result<&mut Members<'a>> {
        if self.members()?.is_none() {
            *self = Self::Object(Vec::new());
        }
        Ok(self.members()?.expect("it has just been made an object"))
    }

    /// The member called `name`, added as null if it is missing.
    pub(super) fn entry(&mut self, name: &'a str) -> Result<&mut Self> {
        let members = self.make_object()?;
        let index = members.iter().position(|(key, _)| key == name);
        let index = index.unwrap_or_else(|| {
            members.push((name.into(), Self::NULL));
            members.len() - 1
        });
        Ok(&mut members[index].1)
    }

    /// Takes out the value under `fields`, and the parents that this empties, apart from the first
    /// `spared`. With no fields, it leaves null in its own place.
    pub(super) fn take(&mut self, fields: &[PathSegment], spared: usize) -> Result<Option<Self>> {
        let Some(name) = fields.first().and_then(PathSegment::field) else {
            return Ok(Some(std::mem::replace(self, Self::NULL)));
        };
        if fields.len() == 1 {
            return self.remove(name);
        }
        let Some(parent) = self.member(name)? else {
            return Ok(None);
        };
        let taken = parent.take(&fields[1..], spared.saturating_sub(1))?;
        if taken.is_some() && spared == 0 && parent.is_empty_object()? {
            self.remove(name)?;
        }
        Ok(taken)
    }

    /// Sets the value under `fields`, making any parents that are missing.
    pub(super) fn put(&mut self, fields: &'a [PathSegment], value: Self) -> Result<()> {
        let mut names = fields.iter().filter_map(PathSegment::field);
        *names.try_fold(self, Self::entry)? = value;
        Ok(())
    }

    fn is_empty_object(&mut self) -> Result<bool> {
        Ok(self.members()?.is_some_and(|members| members.is_empty()))
    }

    pub(super) fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(Text::new(&self.text()).decode()?.value)
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        if let Self::Text(text) = self {
            return Cow::Borrowed(text);
        }
        let mut out = Vec::new();
        self.write(&mut out);
        String::from_utf8(out)
            .expect("it is made of strings")
            .into()
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::List(items) => write_joined(out, *b"[]", items, |out, item| item.write(out)),
            Self::Object(members) => write_joined(out, *b"{}", members, |out, (key, value)| {
                json::write(out, key);
                out.push(b':');
                value.write(out);
            }),
        }
    }
}
