//! Why an object could not be converted.

use super::path::Path;
use crate::json::DecodeError;
use crate::panics::Panic;

pub(crate) struct Fault {
    /// Never quotes a value, so it can go to logs and to whoever asked for the list.
    pub(crate) reason: String,
    /// The project's own words, which might. Only tests show them.
    #[cfg_attr(not(feature = "testing"), expect(dead_code))]
    pub(crate) withheld: Option<String>,
}

impl Fault {
    pub(super) fn new(reason: String) -> Self {
        Self {
            reason,
            withheld: None,
        }
    }

    /// For an error from a project's function, which was working on `field` or on a whole object.
    pub(super) fn of_function(error: &anyhow::Error, field: Option<&Path>) -> Self {
        let place = field.map(|path| format!("{path}: ")).unwrap_or_default();
        let literal = error
            .downcast_ref::<&'static str>()
            .map(ToString::to_string);
        let safe = literal.or_else(|| error.downcast_ref::<DecodeError>().map(ToString::to_string));
        let safe = safe
            .as_deref()
            .unwrap_or("the conversion function returned an error");
        Self {
            reason: format!("{place}{safe}"),
            withheld: Some(format!("{error:#}")).filter(|whole| whole != safe),
        }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self {
            reason: format!("{subject}: {}", self.reason),
            ..self
        }
    }
}

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<Panic> for Fault {
    fn from(panic: Panic) -> Self {
        Self {
            reason: format!("the conversion function panicked{}", panic.at),
            withheld: Some(panic.message),
        }
    }
}
