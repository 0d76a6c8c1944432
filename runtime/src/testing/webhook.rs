use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::kinds::{Plurals, kind_of};
use super::manifest::{Manifest, one_object};
use super::outcome::Outcome;
use super::review::{self, Circumstances};
use crate::admission::{Deadline, Route};
use crate::client;
use crate::handler::{AnyState, NewState, Operation, Startup};
use crate::offline::{OfflineCluster, Supplied};
use crate::policy::PolicyStore;
use crate::routes::Routes;

/// One handler, ready to be sent requests. Its state is built for the first and kept for the rest.
#[must_use]
pub struct Webhook<S> {
    route: Route,
    circumstances: Circumstances,
    timeout: String,
    objects: Vec<Value>,
    plurals: Plurals,
    policy: Arc<PolicyStore>,
    new_state: Cell<Option<NewState>>,
    started: OnceCell<(Arc<Supplied>, Box<AnyState>)>,
    state: PhantomData<S>,
}

impl<S: Send + Sync + 'static> Webhook<S> {
    /// The first route in `routes` that `handler` serves. Panics if there is none.
    #[track_caller]
    pub fn new<H: 'static, F>(
        _handler: H,
        routes: Routes<S>,
        new_state: impl FnOnce(Startup) -> F + 'static,
    ) -> Self
    where
        F: Future<Output = anyhow::Result<S>> + 'static,
    {
        let policy = routes.policy_store();
        let Some(route) = routes
            .admission
            .into_iter()
            .find(|route| route.handler == TypeId::of::<H>())
        else {
            panic!(
                "{} has no route: give it a marker and run `kb-rs generate`",
                type_name::<H>()
            );
        };
        Self {
            route,
            circumstances: Circumstances::default(),
            timeout: "timeout=10s".into(),
            objects: Vec::new(),
            plurals: Plurals::of_own(&routes.definitions),
            new_state: Cell::new(Some(NewState::new(new_state, policy.clone()))),
            policy,
            started: OnceCell::new(),
            state: PhantomData,
        }
    }

    /// Adds objects for the handler's client to read.
    #[track_caller]
    pub fn with_objects<Form>(mut self, objects: impl Manifest<Form>) -> Self {
        assert!(
            !self.started.initialized(),
            "objects must be supplied before the first request"
        );
        let objects = objects.objects();
        objects.iter().for_each(|object| self.plurals.learn(object));
        self.objects.extend(objects);
        self
    }

    /// Applies the text of a policy file: its settings, modes and exceptions. Panics if it has a mistake.
    #[track_caller]
    pub fn with_policy(self, text: &str) -> Self {
        if let Err(mistake) = self.policy.load(text) {
            panic!("the policy has a mistake on line {mistake}");
        }
        self
    }

    /// Sends requests as this user, in place of `test-user`.
    pub fn as_user<'a>(mut self, name: &str, groups: impl AsRef<[&'a str]>) -> Self {
        self.circumstances.user = Some((
            name.into(),
            groups.as_ref().iter().map(ToString::to_string).collect(),
        ));
        self
    }

    /// Puts requests and their objects in this namespace.
    pub fn in_namespace(mut self, namespace: &str) -> Self {
        self.circumstances.namespace = Some(namespace.into());
        self
    }

    /// Gives requests this name, which CONNECT options do not carry.
    pub fn named(mut self, name: &str) -> Self {
        self.circumstances.name = Some(name.into());
        self
    }

    /// Sends requests to this resource, in place of the usual one for the object's kind.
    pub fn resource(mut self, group: &str, version: &str, plural: &str) -> Self {
        self.circumstances.resource = Some(review::resource(group, version, plural));
        self
    }

    /// Sends requests to this subresource, such as `status`.
    pub fn subresource(mut self, subresource: &str) -> Self {
        self.circumstances.subresource = Some(subresource.into());
        self
    }

    /// Makes requests dry runs.
    pub fn dry_run(mut self) -> Self {
        self.circumstances.dry_run = true;
        self
    }

    /// Gives the handler this long, in place of ten seconds.
    pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
        self.timeout = format!("timeout={}ms", timeout.as_millis());
        self
    }

    /// Creates `object`.
    pub async fn create<Form>(&self, object: impl Manifest<Form>) -> Outcome {
        self.send(Operation::Create, one_object(object), Value::Null)
            .await
    }

    /// Replaces `old` with `new`.
    pub async fn update<Old, New>(
        &self,
        old: impl Manifest<Old>,
        new: impl Manifest<New>,
    ) -> Outcome {
        self.send(Operation::Update, one_object(new), one_object(old))
            .await
    }

    /// Deletes `old`.
    pub async fn delete<Form>(&self, old: impl Manifest<Form>) -> Outcome {
        self.send(Operation::Delete, Value::Null, one_object(old))
            .await
    }

    /// Connects with `options`, as `kubectl exec` does.
    pub async fn connect<Form>(&self, options: impl Manifest<Form>) -> Outcome {
        self.send(Operation::Connect, one_object(options), Value::Null)
            .await
    }

    /// Sends a whole AdmissionReview, byte for byte.
    pub async fn review(&self, review: impl AsRef<[u8]>) -> Outcome {
        let (supplied, state) = self.started.get_or_init(|| self.start()).await;
        let deadline = Deadline::from_query(Some(&self.timeout), Instant::now());
        let answer = self
            .route
            .answer(review.as_ref().to_vec(), deadline, state)
            .await;
        Outcome::new(&answer, supplied.take_missing())
    }

    /// Creates `object`, then creates what came out, and panics if that is changed again.
    /// The API server may call a mutator twice, and users apply what they read back.
    pub async fn assert_idempotent<Form>(&self, object: impl Manifest<Form>) {
        let first = self.create(object).await;
        let second = self.create(first.assert_allowed().json()).await;
        let patch = second.assert_allowed().patch();
        assert!(
            patch.is_empty(),
            "the mutator is not idempotent; given its own output, it made this patch:\n{:#}",
            Value::from(patch)
        );
    }

    async fn send(&self, operation: Operation, object: Value, old_object: Value) -> Outcome {
        self.review(
            self.circumstances
                .review(&self.plurals, operation, object, old_object)
                .to_string(),
        )
        .await
    }

    async fn start(&self) -> (Arc<Supplied>, Box<AnyState>) {
        let objects = self.objects.iter();
        let supplied = Supplied::new(objects.map(|it| (self.plurals.of(&kind_of(it)), it)));
        let cluster = OfflineCluster::new(supplied.clone());
        let new_state = self.new_state.take().expect("an earlier start failed");
        match cluster.start("default", new_state).await {
            Ok(state) => {
                supplied.end_start_up();
                (supplied, state)
            }
            Err(error) => panic!("{}", client::describe(&error)),
        }
    }
}
