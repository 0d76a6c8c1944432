//! A project's list of webhooks, which ties each handler to the code that speaks its protocol.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::admission::{Bundle, Enforcement, Judge, Route, objects, workloads};
#[cfg(feature = "conversion")]
use crate::conversion::{Conversion, Declare, declare};
use crate::handler::{Mutator, Validator};
use crate::policy::{DecodeSettings, PolicyStore, decode_settings};
use crate::shared::policy::Governed;

/// The name of one of the project's own types, and what gives its CRD.
pub(crate) type Definition = (&'static str, fn() -> CustomResourceDefinition);

/// The handler for each URL path. `S` is the state that they share.
///
/// Adding a path twice panics.
#[must_use]
pub struct Routes<S> {
    pub(crate) admission: Vec<Route>,
    pub(crate) bundles: Vec<Bundle>,
    #[cfg(feature = "conversion")]
    pub(crate) conversions: Vec<Declare>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) description: &'static str,
    decode_settings: Option<DecodeSettings>,
    state: PhantomData<fn(&S)>,
}

impl<S> Default for Routes<S> {
    fn default() -> Self {
        Self {
            admission: Vec::new(),
            bundles: Vec::new(),
            #[cfg(feature = "conversion")]
            conversions: Vec::new(),
            definitions: Vec::new(),
            description: "",
            decode_settings: None,
            state: PhantomData,
        }
    }
}

impl<S: Send + Sync + 'static> Routes<S> {
    /// No routes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has `--describe` print `json`, which tells `kb-rs try --server` what the markers say.
    pub fn described(mut self, json: &'static str) -> Self {
        self.description = json;
        self
    }

    /// Serves a handler that may edit its object.
    pub fn mutating<T, H>(self, path: &'static str, handler: H) -> Self
    where
        T: DeserializeOwned + Serialize + Send + Sync + 'static,
        H: for<'a> Mutator<'a, T, S>,
    {
        self.add::<H>(
            path,
            Box::new(move |call| Box::pin(objects::mutate(handler, call))),
        )
        .mutates()
    }

    /// Serves a handler that allows or denies its object.
    pub fn validating<T, H>(self, path: &'static str, handler: H) -> Self
    where
        T: DeserializeOwned + Send + Sync + 'static,
        H: for<'a> Validator<'a, T, S>,
    {
        self.add::<H>(
            path,
            Box::new(move |call| Box::pin(objects::validate(handler, call))),
        )
    }

    /// Serves a handler that may edit the Pod template of any built-in workload.
    ///
    /// It is not called where an edit would do harm: for a ReplicaSet that a controller owns,
    /// an update of a Pod or a Job, or an update that leaves the template alone. For a Pod, see
    /// [`with_image_updates`](Self::with_image_updates).
    pub fn mutating_workloads<H>(self, path: &'static str, handler: H) -> Self
    where
        H: for<'a> Mutator<'a, PodTemplateSpec, S>,
    {
        self.add::<H>(
            path,
            Box::new(move |call| Box::pin(workloads::mutate(handler, call))),
        )
        .mutates()
    }

    /// Serves a handler that allows or denies the Pod template of any built-in workload.
    ///
    /// An update that leaves the template alone is allowed without it. When a Pod gains
    /// ephemeral containers, it is called again with those at the end of `spec.containers`.
    pub fn validating_workloads<H>(self, path: &'static str, handler: H) -> Self
    where
        H: for<'a> Validator<'a, PodTemplateSpec, S>,
    {
        self.add::<H>(
            path,
            Box::new(move |call| Box::pin(workloads::validate(handler, call))),
        )
    }

    /// Gives the route just added the names of its webhooks, by which a policy refers to it.
    pub fn named(mut self, names: &'static [&'static str]) -> Self {
        self.last().names = names;
        self
    }

    /// Decodes a policy's `settings` into a `T`, for [`Request::settings`](crate::Request::settings).
    /// Without any, they are `T`'s default.
    pub fn with_settings<T: DeserializeOwned + Default + Send + Sync + 'static>(mut self) -> Self {
        self.decode_settings = Some(decode_settings::<T>);
        self
    }

    /// Tells the workloads validator just added that it is sent every write of these `kinds`, such
    /// as `Deployment`. What Kubernetes' controllers create from them may then keep their
    /// violations: see [`Request::deny_new_violations`](crate::Request::deny_new_violations).
    pub fn trusting_owners(mut self, kinds: &'static [&'static str]) -> Self {
        self.last().trusted_owners = kinds;
        self
    }

    /// Tells the Pod mutator just added that it is sent the updates that change an image. On such
    /// an update, only its edits of those images are applied.
    pub fn with_image_updates(mut self) -> Self {
        self.last().has_image_updates = true;
        self
    }

    /// Makes the route just added allow everything: its denials and failures become warnings,
    /// audit annotations and metrics.
    pub fn warn_only(mut self) -> Self {
        self.last().enforcement = Enforcement::Warn;
        self
    }

    /// Serves the validators that were added at the paths `members` at one `path` too. They run at
    /// the same time, and the reply has every denial.
    pub fn validating_bundle(self, path: &'static str, members: &'static [&'static str]) -> Self {
        self.add_bundle(Bundle::new(path, members), false)
    }

    /// Serves the mutators that were added at the paths `members` at one `path` too. They run in
    /// that order, each on the result of the one before, and the reply has one patch.
    ///
    /// In each of the `rounds` after the first, a mutator runs again if another has changed the
    /// object since its last turn.
    #[cfg(feature = "chain")]
    pub fn mutating_bundle(
        self,
        path: &'static str,
        members: &'static [&'static str],
        rounds: u32,
    ) -> Self {
        let mut bundle = Bundle::new(path, members);
        bundle.rounds = Some(rounds.max(1));
        self.add_bundle(bundle, true)
    }

    /// Makes the bundle just added skip a member that fails, as `failurePolicy: Ignore` would.
    pub fn failing_open(mut self) -> Self {
        let bundle = self.bundles.last_mut();
        (bundle.expect("this call follows the bundle that it is for")).fails_open = true;
        self
    }

    /// Serves `/convert` for one spoke of a kind. `convert` runs once, when the server starts.
    #[cfg(feature = "conversion")]
    pub fn converting<Spoke: CustomResourceExt, Hub: CustomResourceExt>(
        mut self,
        convert: impl FnOnce(&mut Conversion<Spoke, Hub>) + Send + Sync + 'static,
    ) -> Self {
        self.conversions.push(Box::new(|| declare(convert)));
        self
    }

    /// Has `--print-crds` print the CRD of `T`, one version of one of the project's own kinds.
    pub fn defining<T: CustomResourceExt>(mut self) -> Self {
        self.definitions.push((type_name::<T>(), T::crd));
        self
    }

    /// A store for the policies that fit these routes.
    pub(crate) fn policy_store(&self) -> Arc<PolicyStore> {
        let webhooks = self.admission.iter().flat_map(|route| {
            route.names.iter().map(|name| Governed {
                path: route.path,
                name,
                is_mutator: route.is_mutator,
                only_warns: route.enforcement == Enforcement::Warn,
            })
        });
        PolicyStore::new(webhooks.collect(), self.decode_settings)
    }

    fn last(&mut self) -> &mut Route {
        (self.admission.last_mut()).expect("this call follows the route that it is for")
    }

    fn mutates(mut self) -> Self {
        self.last().is_mutator = true;
        self
    }

    fn assert_free(&self, path: &str) {
        let mut taken = (self.admission.iter().map(|route| route.path))
            .chain(self.bundles.iter().map(|bundle| bundle.path));
        assert!(
            taken.all(|it| it != path),
            "two handlers have the path {path}"
        );
    }

    fn add_bundle(mut self, bundle: Bundle, mutates: bool) -> Self {
        self.assert_free(bundle.path);
        let fits = |member: &&str| {
            (self.admission.iter()).any(|it| it.path == *member && it.is_mutator == mutates)
        };
        assert!(
            !bundle.members.is_empty() && bundle.members.iter().all(fits),
            "the bundle {} must follow its members, which are all mutators or all validators",
            bundle.path
        );
        self.bundles.push(bundle);
        self
    }

    fn add<H: 'static>(mut self, path: &'static str, judge: Judge) -> Self {
        self.assert_free(path);
        let handler = TypeId::of::<H>();
        self.admission.push(Route {
            path,
            handler,
            enforcement: Enforcement::Deny,
            names: &[],
            is_mutator: false,
            trusted_owners: &[],
            has_image_updates: false,
            judge,
        });
        self
    }
}
