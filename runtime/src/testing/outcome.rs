use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::admission::Answer;
use crate::handler::FieldError;
use crate::json::Text;

/// What the API server would make of a webhook's reply.
#[derive(Debug)]
#[must_use = "assert something about it"]
pub struct Outcome {
    http_status: u16,
    reply: Value,
    response: Response,
    patch: Vec<Value>,
    object: Value,
    missing: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    allowed: bool,
    status: Status,
    patch: Option<String>,
    warnings: Vec<String>,
    audit_annotations: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    code: Option<u16>,
    message: Option<String>,
    details: Details,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<FieldError>,
}

impl Outcome {
    pub(super) fn new(answer: &Answer, missing: Vec<String>) -> Self {
        Self::read(answer, missing)
            .unwrap_or_else(|error| panic!("the reply is unusable: {error:#}"))
    }

    fn read(answer: &Answer, missing: Vec<String>) -> anyhow::Result<Self> {
        let reply: Value = serde_json::from_slice(&answer.body())?;
        let response = match reply.get("response") {
            Some(response) => Response::deserialize(response)?,
            None => Response {
                status: Status::deserialize(&reply)?,
                ..Response::default()
            },
        };
        let sent = answer
            .review
            .as_ref()
            .and_then(|review| review.object().or(review.old_object()));
        let mut object = sent
            .and_then(|sent| sent.decode().ok())
            .map_or(Value::Null, |sent| sent.value);
        let mut patch = Vec::new();
        if let Some(encoded) = &response.patch {
            let text = BASE64_STANDARD.decode(encoded)?;
            json_patch::patch(
                &mut object,
                &serde_json::from_slice::<json_patch::Patch>(&text)?,
            )?;
            patch = serde_json::from_slice(&text)?;
        }
        Ok(Self {
            http_status: answer.status.as_u16(),
            reply,
            response,
            patch,
            object,
            missing,
        })
    }

    /// Whether the webhook let the request through.
    pub fn is_allowed(&self) -> bool {
        self.response.allowed
    }

    /// Whether the webhook denied the request.
    pub fn is_denied(&self) -> bool {
        !self.is_allowed() && !self.is_failure()
    }

    /// Whether the call failed, leaving the request to the webhook's `failurePolicy`.
    pub fn is_failure(&self) -> bool {
        self.http_status != 200
    }

    /// Why it was denied or failed.
    pub fn message(&self) -> Option<&str> {
        self.response.status.message.as_deref()
    }

    /// The HTTP code of the denial or failure.
    pub fn code(&self) -> Option<u16> {
        self.response.status.code
    }

    /// The field errors of a denial.
    pub fn field_errors(&self) -> &[FieldError] {
        &self.response.status.details.causes
    }

    /// The warnings, as the user would see them.
    pub fn warnings(&self) -> &[String] {
        &self.response.warnings
    }

    /// The audit annotations, without the webhook's name before each key.
    pub fn audit_annotations(&self) -> &BTreeMap<String, String> {
        &self.response.audit_annotations
    }

    /// The operations of the JSON Patch. Empty if nothing was changed.
    pub fn patch(&self) -> &[Value] {
        &self.patch
    }

    /// The object, patched, as JSON.
    pub fn json(&self) -> &Value {
        &self.object
    }

    /// The object, patched, as a `T`. Panics if it does not fit.
    #[track_caller]
    pub fn object<T: DeserializeOwned>(&self) -> T {
        match Text::new(&self.object.to_string()).decode() {
            Ok(object) => object.value,
            Err(error) => panic!(
                "the object is not a {}: {error}",
                std::any::type_name::<T>()
            ),
        }
    }

    /// The reply as it went on the wire.
    pub fn reply(&self) -> &Value {
        &self.reply
    }

    /// The API paths that the state or the handler read, and that no supplied object answered.
    pub fn missing_objects(&self) -> &[String] {
        &self.missing
    }

    /// Panics unless the request was allowed.
    #[track_caller]
    pub fn assert_allowed(&self) -> &Self {
        assert!(self.is_allowed(), "expected it to be allowed, but {self}");
        self
    }

    /// Panics unless the request was allowed with no patch.
    #[track_caller]
    pub fn assert_unchanged(&self) -> &Self {
        assert!(
            self.is_allowed() && self.patch.is_empty(),
            "expected it to be allowed unchanged, but {self}"
        );
        self
    }

    /// Panics unless the request was denied with a message that contains `reason`.
    #[track_caller]
    pub fn assert_denied(&self, reason: &str) -> &Self {
        assert!(
            self.is_denied() && self.says(reason),
            "expected it to be denied with {reason:?}, but {self}"
        );
        self
    }

    /// Panics unless the call failed with a message that contains `reason`.
    #[track_caller]
    pub fn assert_failed(&self, reason: &str) -> &Self {
        assert!(
            self.is_failure() && self.says(reason),
            "expected the call to fail with {reason:?}, but {self}"
        );
        self
    }

    /// Panics unless a warning contains `text`.
    #[track_caller]
    pub fn assert_warned(&self, text: &str) -> &Self {
        let warned = self.warnings().iter().any(|warning| warning.contains(text));
        assert!(warned, "expected a warning with {text:?}, but {self}");
        self
    }

    fn says(&self, reason: &str) -> bool {
        self.message()
            .is_some_and(|message| message.contains(reason))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            None => f.write_str("it was allowed")?,
            Some(message) if self.is_failure() => write!(f, "the call failed: {message}")?,
            Some(message) => write!(f, "it was denied: {message}")?,
        }
        for operation in &self.patch {
            write!(f, "\n  patch: {operation}")?;
        }
        for warning in self.warnings() {
            write!(f, "\n  warning: {warning}")?;
        }
        for path in &self.missing {
            write!(
                f,
                "\n  nothing was found at {path}; supply it with `with_objects`"
            )?;
        }
        Ok(())
    }
}
