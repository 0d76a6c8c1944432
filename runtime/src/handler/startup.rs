use std::any::Any;
use std::sync::Arc;

use anyhow::Context;
use futures_util::future::LocalBoxFuture;

use crate::policy::PolicyStore;
use crate::readiness::{Readiness, ReadinessHold};

/// What the runtime offers to the function that builds a project's state.
#[derive(Clone)]
pub struct Startup {
    client: kube::Client,
    readiness: Readiness,
}

impl Startup {
    pub(crate) fn new(client: kube::Client, readiness: Readiness) -> Self {
        Self { client, readiness }
    }

    /// A Kubernetes client that looks for its configuration and connects only when first used.
    ///
    /// In tests and under `kb-rs try` it answers reads from the objects supplied, refuses writes
    /// and never reaches a cluster.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Keeps this replica unready until the result is dropped, for instance by a task that is
    /// filling a cache. `/readyz` shows the `reason`.
    pub fn hold_readiness(&self, reason: impl Into<String>) -> ReadinessHold {
        self.readiness.hold(reason)
    }
}

/// A project's state with its type erased, so that the server is compiled once and not again
/// with each edit of the project.
pub(crate) struct AnyState {
    pub(crate) project: Box<dyn Any + Send + Sync>,
    /// For the runtime's own reads during a call.
    pub(crate) client: kube::Client,
    pub(crate) policy: Arc<PolicyStore>,
}

type Building = LocalBoxFuture<'static, anyhow::Result<Box<AnyState>>>;

/// A project's `State::new`.
pub(crate) struct NewState(Box<dyn FnOnce(Startup) -> Building>);

impl NewState {
    pub(crate) fn new<S, F>(
        new_state: impl FnOnce(Startup) -> F + 'static,
        policy: Arc<PolicyStore>,
    ) -> Self
    where
        S: Send + Sync + 'static,
        F: Future<Output = anyhow::Result<S>> + 'static,
    {
        Self(Box::new(|startup| {
            Box::pin(async {
                let client = startup.client();
                let project = Box::new(new_state(startup).await?);
                Ok(Box::new(AnyState {
                    project,
                    client,
                    policy,
                }))
            })
        }))
    }

    pub(crate) async fn build(self, startup: Startup) -> anyhow::Result<Box<AnyState>> {
        self.0(startup).await.context("cannot build the state")
    }
}
