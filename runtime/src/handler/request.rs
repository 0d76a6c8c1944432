use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{GroupVersionKind, GroupVersionResource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FieldError, Review, Verdict, allow, deny_fields, finalizers};
use crate::json::{DecodeError, Decoded};

/// What a client is doing to the object. A PATCH arrives as an update or a creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    /// There is no old object.
    Create,
    /// The old object is the stored one.
    Update,
    /// The handler's object and the old object are both the stored one.
    Delete,
    /// The object is one of the [`connect`](crate::connect) options.
    Connect,
}

impl Operation {
    /// As Kubernetes spells it: `CREATE`, and so on.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The violations that [`Request::deny_new_violations`] does not count as new.
pub(crate) enum Baseline {
    /// Those of the old object, if there is one.
    OldObject,
    /// Those of the template that a controller made the object from.
    Inherited(Vec<FieldError>),
    /// All, so that a handler goes through each of its checks.
    Everything,
}

/// Everything about an admission request but its object, which is of type `T`.
pub struct Request<T> {
    review: Arc<Review>,
    /// The keys under which the `T` lies in the request's objects.
    location: &'static [&'static str],
    old_object: OnceLock<Option<Box<Decoded<T>>>>,
    baseline: Baseline,
    /// All that `deny_new_violations` has found, new or not.
    violations: Mutex<Vec<FieldError>>,
}

impl<T> Request<T> {
    pub(crate) fn new(review: Arc<Review>, location: &'static [&'static str]) -> Self {
        Self {
            review,
            location,
            old_object: OnceLock::new(),
            baseline: Baseline::OldObject,
            violations: Mutex::default(),
        }
    }

    pub(crate) fn against(self, baseline: Baseline) -> Self {
        Self { baseline, ..self }
    }

    pub(crate) fn take_violations(&self) -> Vec<FieldError> {
        std::mem::take(&mut self.violations())
    }

    fn violations(&self) -> MutexGuard<'_, Vec<FieldError>> {
        self.violations.lock().expect("no holder panics")
    }

    /// Identifies this call, not the object.
    pub fn uid(&self) -> &str {
        &self.review.fields.uid
    }

    /// The `settings` of the policy file, which do not change during a call.
    ///
    /// Panics, and so fails the call, unless `S` is the struct under `// +kb-rs:settings`.
    #[track_caller]
    pub fn settings<S: 'static>(&self) -> &S {
        let settings = self.review.fields.settings.as_ref();
        match settings.and_then(|settings| settings.downcast_ref()) {
            Some(settings) => settings,
            None => panic!(
                "{} is not the project's settings; put `// +kb-rs:settings` above it, and run `kb-rs generate`",
                std::any::type_name::<S>()
            ),
        }
    }

    /// What the client is doing.
    pub fn operation(&self) -> Operation {
        self.review.operation
    }

    /// The object's kind. For a subresource it can differ from the resource's, as `Scale` does.
    pub fn kind(&self) -> &GroupVersionKind {
        &self.review.kind
    }

    /// The resource, in the version that the webhook's rule names.
    pub fn resource(&self) -> &GroupVersionResource {
        &self.review.resource
    }

    /// The kind that the client used, which the API server may have converted to [`Self::kind`].
    pub fn request_kind(&self) -> &GroupVersionKind {
        self.review
            .fields
            .request_kind
            .as_ref()
            .unwrap_or(self.kind())
    }

    /// The resource that the client used.
    pub fn request_resource(&self) -> &GroupVersionResource {
        self.review
            .fields
            .request_resource
            .as_ref()
            .unwrap_or(self.resource())
    }

    /// The subresource, such as `scale` or `exec`.
    pub fn subresource(&self) -> Option<&str> {
        self.review.subresource()
    }

    /// The object's name, even in a collection's deletion. Until a name has been generated, it
    /// is the `generateName` prefix.
    pub fn name(&self) -> &str {
        self.review.name()
    }

    /// The object's namespace, or `None` if it is cluster-scoped. For a Namespace, its own name.
    pub fn namespace(&self) -> Option<&str> {
        self.review.namespace()
    }

    /// Who made the request.
    pub fn user(&self) -> &UserInfo {
        &self.review.fields.user
    }

    /// The name of who made the request.
    pub fn username(&self) -> &str {
        self.user().username.as_deref().unwrap_or_default()
    }

    /// Whether who made the request is in `group`.
    pub fn user_in_group(&self, group: &str) -> bool {
        self.user()
            .groups
            .iter()
            .flatten()
            .any(|name| name == group)
    }

    /// Whether nothing will be stored, in which case a handler must have no side effects.
    pub fn is_dry_run(&self) -> bool {
        self.review.is_dry_run()
    }

    /// The request's `CreateOptions`, `UpdateOptions` or `DeleteOptions`, as any type that fits.
    pub fn options<O: DeserializeOwned>(&self) -> Result<Option<O>, DecodeError> {
        let options = self
            .review
            .options()
            .map(|options| options.decode())
            .transpose();
        Ok(options
            .map_err(|error| error.in_member("options"))?
            .map(|options| options.value))
    }

    /// Whether this updates a terminating object by removing finalizers and in no other way.
    /// A validator that denies such an update leaves the object stuck.
    pub fn only_removes_finalizers(&self) -> bool {
        self.operation() == Operation::Update
            // Searching the text is much quicker than finding the field, which is nearly always absent.
            && self.review.mentions("deletionTimestamp")
            && (self.review.old_object().zip(self.review.object()))
                .is_some_and(|(old, new)| finalizers::only_removed(old, new).unwrap_or(false))
    }
}

impl<T: DeserializeOwned> Request<T> {
    /// The stored object, on an update or a deletion. It is decoded when first asked for.
    pub fn old_object(&self) -> Result<Option<&T>, DecodeError> {
        let old = match self.old_object.get() {
            Some(old) => old,
            None => {
                let old = self
                    .review
                    .old_object()
                    .map(|old| old.decode_at(self.location))
                    .transpose();
                let old = old.map_err(|error| error.in_member("oldObject"))?.flatten();
                self.old_object.get_or_init(|| old.map(Box::new))
            }
        };
        Ok(old.as_ref().map(|old| &old.value))
    }

    /// Denies what `check` finds wrong with `object`, except what it also finds wrong with the
    /// old object. So a new rule does not block other changes to objects that predate it.
    ///
    /// In a workloads validator, what Kubernetes' own controllers create may also keep the errors
    /// of its owner's template. So the Pods of such an object are still replaced.
    ///
    /// Two errors are the same if their messages are, and their fields are but for list indexes.
    /// Put the offending value in the message, or one bad value can be swapped for another.
    pub fn deny_new_violations(
        &self,
        object: &T,
        check: impl Fn(&T) -> Vec<FieldError>,
    ) -> Verdict {
        let mut errors = check(object);
        if errors.is_empty() {
            return Ok(allow());
        }
        self.violations().extend_from_slice(&errors);
        let known = match &self.baseline {
            Baseline::OldObject => self.old_object()?.map(check).unwrap_or_default(),
            Baseline::Inherited(known) => known.clone(),
            Baseline::Everything => return Ok(allow()),
        };
        let mut excused: HashMap<_, usize> = HashMap::new();
        for error in known {
            *excused.entry(error.without_indexes()).or_default() += 1;
        }
        errors.retain(|error| match excused.get_mut(&error.without_indexes()) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        });
        if errors.is_empty() {
            Ok(allow())
        } else {
            Err(deny_fields(errors))
        }
    }
}

/// Leaves out the objects, so that logging a request leaks nothing.
impl<T> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("uid", &self.uid())
            .field("operation", &self.operation())
            .field("kind", &self.kind().kind)
            .field("subresource", &self.subresource())
            .field("namespace", &self.namespace())
            .field("name", &self.name())
            .field("username", &self.username())
            .finish_non_exhaustive()
    }
}
