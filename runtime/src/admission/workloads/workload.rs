//! Finds the Pod template in a request, and says what the request does to it.

use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::owners::{controller_of, field};
use crate::admission::objects::{no_object, undecodable};
use crate::handler::{Operation, Refusal, Review};
use crate::json::{DecodeError, Decoded, Text};

/// The keys under which a kind keeps its template. A Pod's metadata and spec are one.
pub(super) fn template_location(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    Some(match (group, kind) {
        ("", "Pod") => &[],
        ("", "PodTemplate") => &["template"],
        ("", "ReplicationController")
        | ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
        | ("batch", "Job") => &["spec", "template"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
        ("apps", "ControllerRevision") => &["data", "spec", "template"],
        _ => return None,
    })
}

/// What a request changes in a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TemplateChange {
    Nothing,
    PodLabelsOrAnnotations,
    Template,
}

pub(super) struct Workload<'a> {
    review: &'a Review,
    object: Text<'a>,
    pub(super) location: &'static [&'static str],
    pub(super) template: Text<'a>,
}

impl<'a> Workload<'a> {
    /// `None` if the request writes no template, as a deletion or a `scale` does not.
    pub(super) fn of(review: &'a Review) -> Result<Option<Self>, Refusal> {
        if !matches!(review.operation, Operation::Create | Operation::Update) {
            return Ok(None);
        }
        let kind = &review.kind;
        let Some(location) = template_location(&kind.group, &kind.kind) else {
            return match review.subresource() {
                Some(_) => Ok(None),
                None => Err(Refusal::fault(format_args!(
                    "{} is not a built-in kind with a Pod template",
                    kind.kind
                ))),
            };
        };
        let object = review.object().ok_or_else(no_object)?;
        if review.is_kind("apps", "ControllerRevision") && !is_revision_of_template(object) {
            return Ok(None);
        }
        let template = object
            .get(location)
            .map_err(|error| unreadable(review, error))?;
        Ok(template.map(|template| Self {
            review,
            object,
            location,
            template,
        }))
    }

    #[inline]
    pub(super) fn decode(&self) -> Result<Decoded<PodTemplateSpec>, Refusal> {
        let locate = |error: DecodeError| unreadable(self.review, error.under(self.location));
        self.template.decode().map_err(locate)
    }

    pub(super) fn has_immutable_template(&self) -> bool {
        self.review.is_kind("", "Pod") || self.review.is_kind("batch", "Job")
    }

    pub(super) fn is_controlled_replica_set(&self) -> Result<bool, Refusal> {
        if !self.review.is_kind("apps", "ReplicaSet") {
            return Ok(false);
        }
        let metadata = field(self.object, &["metadata"]);
        let metadata = metadata.map_err(|error| unreadable(self.review, error))?;
        Ok(controller_of(&metadata).is_some())
    }

    pub(super) fn change(&self) -> Result<TemplateChange, Refusal> {
        let Some(old) = self.review.old_object() else {
            return Ok(TemplateChange::Template);
        };
        let same = |path| {
            self.object
                .same_at(old, path)
                .map_err(|error| unreadable(self.review, error))
        };
        Ok(if !self.review.is_kind("", "Pod") {
            if same(self.location)? {
                TemplateChange::Nothing
            } else {
                TemplateChange::Template
            }
        } else if !same(&["spec"])? {
            TemplateChange::Template
        } else if same(&["metadata", "labels"])? && same(&["metadata", "annotations"])? {
            TemplateChange::Nothing
        } else {
            TemplateChange::PodLabelsOrAnnotations
        })
    }

    /// The path in the workload of a field of its template.
    pub(super) fn full_path(&self, field: &str) -> String {
        let field = (!field.is_empty()).then_some(field);
        self.location
            .iter()
            .copied()
            .chain(field)
            .collect::<Vec<_>>()
            .join(".")
    }
}

/// Whether a ControllerRevision has the form of a StatefulSet's. Operators keep other data in theirs.
fn is_revision_of_template(revision: Text<'_>) -> bool {
    field::<String>(revision, &["data", "spec", "template", "$patch"])
        .is_ok_and(|it| it == "replace")
}

fn unreadable(review: &Review, error: DecodeError) -> Refusal {
    undecodable(review, "a workload", &error)
}
