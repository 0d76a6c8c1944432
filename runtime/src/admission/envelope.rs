//! Reads the envelope of an AdmissionReview. Its objects stay as text until they are wanted.

use kube::core::{GroupVersionKind, GroupVersionResource};
use serde::de::DeserializeOwned;

use crate::handler::{Fields, Operation, Review};
use crate::json::{DecodeError, Decoder, Reader};

const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// The members of `request` that a review must have.
#[derive(Default)]
struct Required {
    operation: Option<Operation>,
    kind: Option<GroupVersionKind>,
    resource: Option<GroupVersionResource>,
}

/// Given a reader at `request.object`, may decode it there and then to save a pass over it.
pub(super) type ReadObject<'a> = &'a mut dyn FnMut(&mut Reader<'_>);

pub(super) fn parse(body: Vec<u8>, read_object: ReadObject<'_>) -> Result<Review, DecodeError> {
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
    Ok(Review {
        api_version,
        operation: required.operation.ok_or_else(|| missing("operation"))?,
        kind: required.kind.ok_or_else(|| missing("kind"))?,
        resource: required.resource.ok_or_else(|| missing("resource"))?,
        fields,
        body,
    })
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
