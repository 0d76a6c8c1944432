//! A project's list of webhooks, which ties each handler to the code that speaks its protocol.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::admission::{Enforcement, Judge, Route, objects, workloads};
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
    /// an update of a Pod or a Job, or an update that leaves the template alone.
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

    /// Makes the route just added allow everything: its denials and failures become warnings,
    /// audit annotations and metrics.
    pub fn warn_only(mut self) -> Self {
        self.last().enforcement = Enforcement::Warn;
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

    fn add<H: 'static>(mut self, path: &'static str, judge: Judge) -> Self {
        assert!(
            self.admission.iter().all(|route| route.path != path),
            "two handlers have the path {path}"
        );
        let handler = TypeId::of::<H>();
        self.admission.push(Route {
            path,
            handler,
            enforcement: Enforcement::Deny,
            names: &[],
            is_mutator: false,
            trusted_owners: &[],
            judge,
        });
        self
    }
}
