//! Replies as they go on the wire.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde::Serialize;

use super::notes;
use crate::handler::{Denial, FieldError, Notes, Review};
use crate::json;

pub(super) fn allowed(review: &Review, patch: Option<&[u8]>, notes: &Notes) -> Vec<u8> {
    let patch = patch.map(|patch| BASE64_STANDARD.encode(patch));
    envelope(review, None, patch, notes)
}

/// kubectl prints field errors from `details`, and other clients print `message`.
pub(super) fn denied(review: &Review, denial: &Denial, message: &str, notes: &Notes) -> Vec<u8> {
    let details = (!denial.fields.is_empty()).then(|| Details {
        group: &review.kind.group,
        kind: &review.kind.kind,
        name: review.name(),
        uid: "",
        causes: &denial.fields,
    });
    let status = Status::new(denial.code, message, details);
    envelope(review, Some(status), None, notes)
}

/// The handler's own message, or else one that lists its field errors.
pub(super) fn message_of(review: &Review, denial: &Denial) -> String {
    if !denial.message.is_empty() {
        return denial.message.clone();
    }
    let (kind, name) = (review.kind.kind.as_str(), review.name());
    let errors: Vec<_> = denial.fields.iter().map(ToString::to_string).collect();
    match &errors[..] {
        [] => format!("{kind} {name:?} is not allowed"),
        [only] => format!("{kind} {name:?} is invalid: {only}"),
        several => format!("{kind} {name:?} is invalid: [{}]", several.join(", ")),
    }
}

/// The body of an HTTP error: a Kubernetes `Status`, whose message the API server passes on.
pub(crate) fn failure_status(code: StatusCode, message: &str, uid: Option<&str>) -> Vec<u8> {
    let details = uid.map(|uid| Details {
        uid,
        ..Details::default()
    });
    let mut body = Vec::new();
    json::write(&mut body, &Status::new(code.as_u16(), message, details));
    body
}

fn envelope(
    review: &Review,
    status: Option<Status<'_>>,
    patch: Option<String>,
    notes: &Notes,
) -> Vec<u8> {
    let mut body = Vec::with_capacity(256 + patch.as_ref().map_or(0, String::len));
    let response = Response {
        uid: &review.fields.uid,
        allowed: status.is_none(),
        status,
        patch_type: patch.is_some().then_some("JSONPatch"),
        patch,
        warnings: notes::deliverable_warnings(&notes.warnings),
        audit_annotations: notes::deliverable_annotations(&notes.audit),
    };
    json::write(
        &mut body,
        &Envelope {
            api_version: review.api_version,
            kind: "AdmissionReview",
            response,
        },
    );
    body
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<String, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    api_version: &'a str,
    kind: &'a str,
    status: &'a str,
    code: u16,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details<'a>>,
}

#[derive(Default, Serialize)]
struct Details<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    group: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    uid: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [FieldError],
}

impl<'a> Status<'a> {
    fn new(code: u16, message: &'a str, details: Option<Details<'a>>) -> Self {
        Self {
            api_version: "v1",
            kind: "Status",
            status: "Failure",
            code,
            reason: reason(code),
            message,
            details,
        }
    }
}

/// Kubernetes' name for a code, which is what its clients test for.
fn reason(code: u16) -> &'static str {
    match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        405 => "MethodNotAllowed",
        409 => "Conflict",
        410 => "Gone",
        413 => "RequestEntityTooLarge",
        415 => "UnsupportedMediaType",
        422 => "Invalid",
        429 => "TooManyRequests",
        500 => "InternalError",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "",
    }
}
