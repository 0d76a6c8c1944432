//! What happened to one request.

use std::fmt;
use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;

use super::manifest::Manifest;
use super::merge;
use crate::input::{Object, Place};
use crate::model::blueprint::Registration;
use crate::model::rule::Operation;

/// An object of the input that has been through admission, with what would be made from it.
pub struct Finding<'a> {
    /// The object, or the place of a file that has none because it cannot be read.
    pub(super) object: Result<Rc<Object>, Place>,
    pub(super) given: Given<'a>,
    pub(super) decision: Decision<'a>,
    /// For a workload, what its controllers would create, down to the Pod.
    pub(super) descendants: Vec<Decision<'a>>,
}

/// The object as the user gave it.
pub(super) enum Given<'a> {
    Manifest(Manifest<'a>),
    /// That of a saved review.
    Json(Value),
    /// A deletion has none, and an invalid one is of no use.
    Nothing,
}

/// The API server's answer to one request.
pub(super) struct Decision<'a> {
    pub subject: Subject,
    /// What each webhook did, in call order.
    pub calls: Vec<Call<'a>>,
    pub faults: Vec<Objection>,
    /// What was assumed.
    pub note: Option<String>,
}

/// A reason for which Kubernetes itself refuses.
pub(super) struct Objection {
    /// Its line, if that is known.
    pub place: Option<Place>,
    pub message: String,
}

impl fmt::Display for Objection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.place.iter()).try_for_each(|place| write!(formatter, "{place}: "))?;
        formatter.write_str(&self.message)
    }
}

/// What a request was about.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Subject {
    pub operation: Operation,
    pub api_version: String,
    pub kind: String,
    pub subresource: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
}

/// One webhook's part in a decision.
pub(super) struct Call<'a> {
    pub registration: &'a Registration,
    /// Whether this is a mutator's second call.
    pub is_reinvocation: bool,
    pub ruling: Ruling,
    /// Why, in one line for each reason.
    pub reasons: Vec<String>,
    pub warnings: Vec<String>,
    pub edit: Option<Edit>,
    /// Whether the denial is the API server's, which cannot decode the patched object.
    pub is_patch_unusable: bool,
}

/// A mutator's change, before defaults are applied to it.
pub(super) struct Edit {
    pub patch: json_patch::Patch,
    pub before: Value,
    pub after: Value,
}

/// What one webhook made of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ruling {
    Skipped,
    Allowed,
    Patched,
    /// It failed, and its failure policy lets the request through.
    Ignored,
    /// It failed, and its failure policy refuses the request.
    Failed,
    Denied,
    Undetermined,
}

/// What the API server would answer. Variants are ordered by priority; combine them with `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It would go on to store the object.
    Allowed,
    /// That depends on something that was not supplied.
    Undetermined,
    /// A webhook makes it refuse, whatever is undetermined.
    Denied,
    /// It would refuse of its own accord.
    Invalid,
}

impl Ruling {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Skipped | Self::Allowed | Self::Patched | Self::Ignored => Verdict::Allowed,
            Self::Failed | Self::Denied => Verdict::Denied,
            Self::Undetermined => Verdict::Undetermined,
        }
    }
}

impl Decision<'_> {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            calls: Vec::new(),
            faults: Vec::new(),
            note: None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        if !self.faults.is_empty() {
            return Verdict::Invalid;
        }
        let verdicts = self.calls.iter().map(|call| call.ruling.verdict());
        verdicts.max().unwrap_or(Verdict::Allowed)
    }

    pub fn is_changed(&self) -> bool {
        self.calls.iter().any(|call| call.edit.is_some())
    }
}

impl<'a> Finding<'a> {
    /// For a file that should hold objects, and cannot be read at `place`.
    pub fn unreadable(place: Place, message: String) -> Self {
        let subject = Subject {
            operation: Operation::Create,
            api_version: String::new(),
            kind: String::new(),
            subresource: None,
            namespace: None,
            name: String::new(),
        };
        Self {
            object: Err(place),
            given: Given::Nothing,
            decision: Decision {
                faults: vec![Objection {
                    place: None,
                    message,
                }],
                ..Decision::new(subject)
            },
            descendants: Vec::new(),
        }
    }

    /// What it is about, such as `CREATE Pod default/web`.
    pub fn title(&self) -> String {
        match &self.object {
            Ok(_) => self.decision.subject.to_string(),
            Err(_) => "A manifest".into(),
        }
    }

    /// Where it was read, such as `app.yaml, object 2`.
    pub fn source(&self) -> &str {
        (self.object.as_ref()).map_or_else(|place| &place.file, |object| &object.source)
    }

    /// The object's own decision, and those of its descendants.
    pub(super) fn decisions(&self) -> impl Iterator<Item = &Decision<'a>> {
        [&self.decision].into_iter().chain(&self.descendants)
    }

    /// The answer for the object, or for its Pods if that is worse.
    pub fn verdict(&self) -> Verdict {
        (self.decisions().map(Decision::verdict).max()).unwrap_or(Verdict::Allowed)
    }

    /// The user's manifest with the mutators' changes and no defaults, if it is allowed.
    pub fn admitted(&self) -> Option<Value> {
        let mut manifest = match &self.given {
            _ if self.verdict() != Verdict::Allowed => return None,
            Given::Manifest(manifest) => manifest.as_written(),
            Given::Json(object) if !object.is_null() => object.clone(),
            Given::Json(_) | Given::Nothing => return None,
        };
        for Edit { before, after, .. } in self.decision.calls.iter().flat_map(|it| &it.edit) {
            // No webhook sees `stringData`, and it would override a change to `data`.
            if self.decision.subject.is_secret() && before["data"] != after["data"] {
                manifest.as_object_mut()?.shift_remove("stringData");
                manifest["data"] = before["data"].clone();
            }
            merge::carry_over(before, after, &mut manifest);
            merge::carry_mounted_volumes(after, &mut manifest);
        }
        Some(manifest)
    }
}

impl Subject {
    fn is_secret(&self) -> bool {
        self.api_version == "v1" && self.kind == "Secret"
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.operation, self.kind)?;
        if let Some(subresource) = &self.subresource {
            write!(formatter, "/{subresource}")?;
        }
        match &self.namespace {
            Some(namespace) => write!(formatter, " {namespace}/{}", self.name),
            None => write!(formatter, " {}", self.name),
        }
    }
}
