//! From the bytes of a ConversionReview to the bytes of its reply, one object at a time.

use std::borrow::Cow;

use serde::Deserialize;

use super::Converter;
use super::fault::Fault;
use super::lazy_json::LazyJson;
use crate::json::{self, DecodeError, Reader, Text, Token};
use crate::memory::{Exhausted, MIB, Reservation};
use crate::panics;

const API_VERSION: &str = "apiextensions.k8s.io/v1";

pub(crate) struct Reply {
    pub(crate) body: Vec<u8>,
    /// Why the body says `Failure`, if it does.
    pub(crate) fault: Option<Fault>,
    pub(crate) objects: usize,
    /// How many fields were dropped, or may be.
    pub(crate) dropped: usize,
    /// Which was the first, and why.
    pub(crate) first_dropped: Option<String>,
}

/// Why there is no reply.
pub(crate) enum Unanswered {
    NotAReview(DecodeError),
    NoMemory,
}

impl From<DecodeError> for Unanswered {
    fn from(error: DecodeError) -> Self {
        Self::NotAReview(error)
    }
}

impl From<Exhausted> for Unanswered {
    fn from(_: Exhausted) -> Self {
        Self::NoMemory
    }
}

impl Converter {
    /// `memory`, which has paid for the review, pays for the reply.
    pub(crate) fn answer(
        &self,
        review: &[u8],
        memory: &mut Reservation,
    ) -> Result<Reply, Unanswered> {
        let review = str::from_utf8(review).map_err(|_| DecodeError::new("it is not UTF-8"))?;
        // Less what rounding and the end of the reply take.
        let longest_reply = memory.ceiling().saturating_sub(review.len() + MIB);
        // At once, so that of two large reviews one fails early and not both half-way.
        let paid_for = review.len().min(longest_reply);
        memory.spend(paid_for)?;
        let mut batch = Batch {
            converter: self,
            reply: Reply {
                // Pages that are never written cost nothing, whereas growing would copy.
                body: Vec::with_capacity(review.len() * 2),
                fault: None,
                objects: 0,
                dropped: 0,
                first_dropped: None,
            },
            paid_for,
            longest_reply,
            memory,
        };
        batch.write(r#"{"response":{"convertedObjects":["#);
        let empty_length = batch.reply.body.len();

        let mut reader = Reader::new(review);
        let (mut api_version, mut uid) = (Cow::Borrowed(API_VERSION), None);
        reader.each_member::<Unanswered>(|key, reader| {
            match key {
                "apiVersion" => api_version = string(reader)?,
                "request" => uid = batch.read_request(reader)?,
                _ => _ = reader.skip()?,
            }
            Ok(())
        })?;
        reader.expect_end()?;
        let uid = uid.ok_or_else(|| DecodeError::new("it has no request.uid"))?;

        if let Some(reason) = batch.reply.fault.as_ref().map(|fault| fault.reason.clone()) {
            batch.reply.body.truncate(empty_length);
            batch.write(r#"],"result":{"status":"Failure","message":"#);
            json::write(&mut batch.reply.body, &reason);
        } else {
            batch.write(r#"],"result":{"status":"Success""#);
        }
        batch.write(r#"},"uid":"#);
        json::write(&mut batch.reply.body, &uid);
        batch.write(r#"},"kind":"ConversionReview","apiVersion":"#);
        json::write(&mut batch.reply.body, &api_version);
        batch.write("}");
        Ok(batch.reply)
    }
}

struct Batch<'a> {
    converter: &'a Converter,
    reply: Reply,
    paid_for: usize,
    longest_reply: usize,
    memory: &'a mut Reservation,
}

impl<'a> Batch<'a> {
    fn write(&mut self, text: &str) {
        self.reply.body.extend_from_slice(text.as_bytes());
    }

    /// Converts the request's objects, and returns its uid.
    fn read_request(
        &mut self,
        reader: &mut Reader<'a>,
    ) -> Result<Option<Cow<'a, str>>, Unanswered> {
        let (mut uid, mut desired, mut postponed) = (None, None, None);
        reader.each_member::<Unanswered>(|key, reader| {
            match (key, &desired) {
                ("uid", _) => uid = Some(string(reader)?),
                ("desiredAPIVersion", _) => desired = Some(string(reader)?),
                // The API server sends the version first, which saves a pass over the objects.
                ("objects", Some(desired)) => self.convert_all(reader, desired)?,
                ("objects", None) => postponed = Some(reader.skip()?),
                _ => _ = reader.skip()?,
            }
            Ok(())
        })?;
        let desired = desired.ok_or_else(|| DecodeError::new("it has no desiredAPIVersion"))?;
        if let Some(objects) = postponed {
            self.convert_all(&mut Reader::new(objects), &desired)?;
        }
        Ok(uid)
    }

    fn convert_all(&mut self, reader: &mut Reader<'a>, desired: &str) -> Result<(), Unanswered> {
        if reader.take_null() {
            return Ok(());
        }
        reader.expect(b'[')?;
        let mut first = true;
        while reader.next_item(std::mem::take(&mut first))? {
            let start = *reader;
            let object = LazyJson::read(reader)?;
            if self.reply.fault.is_none() {
                self.convert_one(object, start, desired);
            }
            self.reply.objects += 1;
            let length = self.reply.body.len().min(self.longest_reply);
            if length == self.longest_reply {
                // No later try would find more room, so this is not a 503.
                self.reply.fault.get_or_insert_with(|| {
                    Fault::new(format!(
                        "the objects and their converted forms are larger than {} MiB together; \
                         list them in smaller pages, or raise the memory limit",
                        self.memory.ceiling() / MIB
                    ))
                });
            }
            self.memory.spend(length.saturating_sub(self.paid_for))?;
            self.paid_for = self.paid_for.max(length);
        }
        Ok(())
    }

    /// `start` is where `object` was read from.
    fn convert_one(&mut self, mut object: LazyJson<'a>, start: Reader<'_>, desired: &str) {
        let position = self.reply.objects;
        let converted = panics::catch_now(|| self.converter.convert(&mut object, desired));
        match converted.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(dropped) => {
                if position > 0 {
                    self.write(",");
                }
                object.write(&mut self.reply.body);
                self.reply.dropped += dropped.len();
                if let (None, Some(reason)) = (&self.reply.first_dropped, dropped.first()) {
                    self.reply.first_dropped = Some(format!("{}: {reason}", name(start, position)));
                }
            }
            Err(fault) => {
                let subject = format!("cannot convert {} to {desired}", name(start, position));
                self.reply.fault = Some(fault.about(&subject));
            }
        }
    }
}

fn string<'a>(reader: &mut Reader<'a>) -> Result<Cow<'a, str>, DecodeError> {
    match reader.token()? {
        Token::String(text) => Ok(text),
        _ => Err(DecodeError::new("a uid or version is not a string")),
    }
}

/// Such as `Widget shop/blue`, or `Widget at index 3` for one with no name.
fn name(mut start: Reader<'_>, position: usize) -> String {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Object {
        kind: String,
        metadata: Metadata,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Metadata {
        namespace: String,
        name: String,
    }

    let decoded = start.skip().and_then(|text| Text::new(text).decode());
    let Object { kind, metadata } = decoded.map(|it| it.value).unwrap_or_default();
    let kind = if kind.is_empty() { "the object" } else { &kind };
    match (metadata.namespace.as_str(), metadata.name.as_str()) {
        (_, "") => format!("{kind} at index {position}"),
        ("", name) => format!("{kind} {name}"),
        (namespace, name) => format!("{kind} {namespace}/{name}"),
    }
}
