use std::fmt;

use super::FieldError;

/// A handler's answer: `Ok(allow())`, `Err(deny("why"))`, or any error passed up with `?`.
///
/// A denial always stops the request. An error is a failed call, and the webhook's
/// `failurePolicy` decides.
pub type Verdict = Result<Allow, Refusal>;

/// Lets the request through.
pub fn allow() -> Allow {
    Allow::default()
}

/// Stops the request, with code 403 and `message` for the user.
pub fn deny(message: impl Into<String>) -> Refusal {
    Refusal::denial(Denial {
        code: 403,
        message: message.into(),
        fields: Vec::new(),
    })
}

/// Stops the request, with code 422 and a list that kubectl prints one field a line.
/// It denies even if the list is empty.
pub fn deny_fields(errors: impl IntoIterator<Item = FieldError>) -> Refusal {
    Refusal::denial(Denial {
        code: 422,
        message: String::new(),
        fields: errors.into_iter().collect(),
    })
}

/// What a verdict says besides yes or no.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) warnings: Vec<String>,
    pub(crate) audit: Vec<(String, String)>,
}

/// The answer yes. Made by [`allow`].
#[derive(Clone, Debug, Default)]
#[must_use = "return it as `Ok(…)`"]
pub struct Allow {
    pub(crate) notes: Notes,
}

impl Allow {
    /// Adds a warning, which kubectl shows to the user.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.notes.warnings.push(warning.into());
        self
    }

    /// Adds an annotation to the request's audit event, as `<webhook name>/<key>`.
    pub fn audit(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.notes.audit.push((key.into(), value.into()));
        self
    }
}

/// A denial, made by [`deny`] or [`deny_fields`], or an error, made by `?`.
///
/// It is not an [`Error`](std::error::Error) on purpose. If it were, a helper that returns
/// `anyhow::Result` could turn a denial into a failure, which `failurePolicy: Ignore` admits:
///
/// ```compile_fail,E0277
/// fn helper() -> anyhow::Result<()> {
///     Err(kb_runtime::deny("no"))?
/// }
/// ```
#[derive(Debug)]
#[must_use = "return it as `Err(…)`"]
pub struct Refusal {
    pub(crate) cause: Cause,
    pub(crate) notes: Notes,
}

#[derive(Debug)]
pub(crate) enum Cause {
    Denied(Denial),
    /// The handler's own error, whose text might quote the object.
    Error(anyhow::Error),
    /// The runtime's error, whose text never does.
    Fault(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Denial {
    pub(crate) code: u16,
    pub(crate) message: String,
    pub(crate) fields: Vec<FieldError>,
}

impl Refusal {
    fn denial(denial: Denial) -> Self {
        Self {
            cause: Cause::Denied(denial),
            notes: Notes::default(),
        }
    }

    pub(crate) fn fault(message: impl fmt::Display) -> Self {
        Self {
            cause: Cause::Fault(message.to_string()),
            notes: Notes::default(),
        }
    }

    /// Sets a denial's HTTP code. Clients take only 400 to 599 for an error, so any other code
    /// becomes the nearer of those.
    pub fn code(mut self, code: u16) -> Self {
        if let Cause::Denied(denial) = &mut self.cause {
            denial.code = code.clamp(400, 599);
        }
        self
    }

    /// Adds a warning, which kubectl shows with the denial.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.notes.warnings.push(warning.into());
        self
    }

    /// Adds an annotation to the request's audit event, as `<webhook name>/<key>`.
    pub fn audit(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.notes.audit.push((key.into(), value.into()));
        self
    }
}

impl<E: Into<anyhow::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self {
            cause: Cause::Error(error.into()),
            notes: Notes::default(),
        }
    }
}
