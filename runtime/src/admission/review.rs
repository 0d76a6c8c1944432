//! The envelope of an AdmissionReview. Its objects stay as text until they are wanted.

use std::sync::OnceLock;

use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{GroupVersionKind, GroupVersionResource};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::handler::Operation;
use crate::json::{DecodeError, Decoder, Reader, Text};

const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

pub(crate) struct Review {
    body: String,
    pub(super) api_version: &'static str,
    pub(crate) operation: Operation,
    pub(crate) kind: GroupVersionKind,
    pub(crate) resource: GroupVersionResource,
    pub(crate) fields: Fields,
    names: OnceLock<Names>,
}

/// The members of `request` that a review can do without, and its `uid`.
#[derive(Default)]
pub(crate) struct Fields {
    pub(crate) uid: String,
    pub(crate) request_kind: Option<GroupVersionKind>,
    pub(crate) request_resource: Option<GroupVersionResource>,
    pub(crate) user: UserInfo,
    subresource: String,
    name: String,
    namespace: String,
    dry_run: bool,
    /// Where each starts in the body, unless it is null.
    object: Option<usize>,
    old_object: Option<usize>,
    options: Option<usize>,
}

/// The members of `request` that a review must have.
#[derive(Default)]
struct Required {
    operation: Option<Operation>,
    kind: Option<GroupVersionKind>,
    resource: Option<GroupVersionResource>,
}

/// From the object's own metadata, for when the request lacks them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    name: String,
    generate_name: String,
    namespace: String,
}

/// Given a reader at `request.object`, may decode it there and then to save a pass over it.
pub(super) type ReadObject<'a> = &'a mut dyn FnMut(&mut Reader<'_>);

impl Review {
    pub(super) fn parse(body: Vec<u8>, read_object: ReadObject<'_>) -> Result<Self, DecodeError> {
        let body = String::from_utf8(body).map_err(|_| DecodeError::new("not UTF-8"))?;
        let (mut fields, mut required) = (Fields::default(), Required::default());
        let mut api_version = String::new();
        let mut reader = Reader::new(&body);
        each_member(&mut reader, |key, reader| match key {
            "apiVersion" => read(reader, &mut api_version),
            "request" => each_member(reader, |key, reader| {
                read_request_member(key, reader, &mut fields, &mut required, read_object)
            }),
            _ => reader.skip().map(drop),
        })?;
        reader.expect_end()?;

        let missing = |key| {
            DecodeError::new("missing")
                .in_member(key)
                .in_member("request")
        };
        let unknown_version =
            || DecodeError::new(format!("expected {}", VERSIONS[0])).in_member("apiVersion");
        let api_version = VERSIONS
            .into_iter()
            .find(|known| *known == api_version)
            .ok_or_else(unknown_version)?;
        if fields.uid.is_empty() {
            return Err(missing("uid"));
        }
        Ok(Self {
            api_version,
            operation: required.operation.ok_or_else(|| missing("operation"))?,
            kind: required.kind.ok_or_else(|| missing("kind"))?,
            resource: required.resource.ok_or_else(|| missing("resource"))?,
            fields,
            names: OnceLock::new(),
            body,
        })
    }

    pub(crate) fn object(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.object)
    }

    pub(crate) fn old_object(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.old_object)
    }

    pub(crate) fn options(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.options)
    }

    fn text_at(&self, offset: Option<usize>) -> Option<Text<'_>> {
        offset.map(|offset| Text::new(&self.body[offset..]))
    }

    /// No less than the length of the object's text.
    pub(super) fn size(&self) -> usize {
        self.body.len()
    }

    /// Whether `word` occurs anywhere in the review.
    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.body.contains(word)
    }

    pub(crate) fn subresource(&self) -> Option<&str> {
        non_empty(&self.fields.subresource)
    }

    pub(crate) fn name(&self) -> &str {
        non_empty(&self.fields.name)
            .or_else(|| non_empty(&self.names().name))
            .unwrap_or_else(|| &self.names().generate_name)
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        non_empty(&self.fields.namespace).or_else(|| non_empty(&self.names().namespace))
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            let metadata = self
                .object()
                .or(self.old_object())
                .map(|object| object.decode_at(&["metadata"]));
            metadata
                .and_then(|found| found.ok()?)
                .map(|names| names.value)
                .unwrap_or_default()
        })
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        let asks = |text: Option<Text<'_>>, path| {
            text.is_some_and(|text| {
                matches!(text.decode_at::<Vec<String>>(path), Ok(Some(stages)) if !stages.value.is_empty())
            })
        };
        self.fields.dry_run
            || asks(self.options(), &["dryRun"])
            // `kubectl drain --dry-run=server` says so only inside the Eviction.
            || self.is_kind("policy", "Eviction") && asks(self.object(), &["deleteOptions", "dryRun"])
    }

    pub(crate) fn is_kind(&self, group: &str, kind: &str) -> bool {
        self.kind.group == group && self.kind.kind == kind
    }
}

fn read_request_member(
    key: &str,
    reader: &mut Reader<'_>,
    fields: &mut Fields,
    required: &mut Required,
    read_object: ReadObject<'_>,
) -> Result<(), DecodeError> {
    match key {
        "uid" => read(reader, &mut fields.uid),
        "kind" => read(reader, &mut required.kind),
        "resource" => read(reader, &mut required.resource),
        "subResource" => read(reader, &mut fields.subresource),
        "requestKind" => read(reader, &mut fields.request_kind),
        "requestResource" => read(reader, &mut fields.request_resource),
        "name" => read(reader, &mut fields.name),
        "namespace" => read(reader, &mut fields.namespace),
        "operation" => read(reader, &mut required.operation),
        "userInfo" => read(reader, &mut fields.user),
        "dryRun" => read(reader, &mut fields.dry_run),
        "object" => locate(reader, &mut fields.object, read_object),
        "oldObject" => locate(reader, &mut fields.old_object, &mut |_| {}),
        "options" => locate(reader, &mut fields.options, &mut |_| {}),
        _ => reader.skip().map(drop),
    }
}

/// As [`Reader::each_member`], naming the member in an error.
fn each_member<'a>(
    reader: &mut Reader<'a>,
    mut read_value: impl FnMut(&str, &mut Reader<'a>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    reader.each_member(|key, reader| read_value(key, reader).map_err(|error| error.in_member(key)))
}

fn read<T: DeserializeOwned>(reader: &mut Reader<'_>, into: &mut T) -> Result<(), DecodeError> {
    *into = Decoder::decode(reader)?.value;
    Ok(())
}

/// Notes where a value starts, and passes over it unless `read` does.
fn locate(
    reader: &mut Reader<'_>,
    offset: &mut Option<usize>,
    read: ReadObject<'_>,
) -> Result<(), DecodeError> {
    if reader.take_null() {
        return Ok(());
    }
    let start = *offset.insert(reader.offset());
    read(reader);
    if reader.offset() == start {
        reader.skip()?;
    }
    Ok(())
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
