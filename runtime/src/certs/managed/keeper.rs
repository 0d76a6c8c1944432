//! The loop that reads the cluster, takes the step that is due and injects the bundle.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::core::Request;
use kube::{Api, Client};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::LONGEST_RETRY_PAUSE;
use super::target::{Callers, FIELD_MANAGER};
use super::{Settings, watch};
use crate::certs::CertificateStore;
use crate::certs::rotation::{Contents, Replica, Sighting};
use crate::client::Backoff;
use crate::client::describe;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// Limits the load on the API server if something else keeps overwriting a bundle.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// Keeps `store` supplied, and the targets' bundles right, from now on.
pub(crate) fn start(settings: Settings, client: Client, store: Arc<CertificateStore>) {
    let changed = Arc::new(Notify::new());
    let secrets = Api::<Secret>::namespaced(client.clone(), &settings.service.namespace);
    let watched = (settings.targets.iter())
        .map(|target| (target.collection(), target.name.clone()))
        .chain([(
            Request::new(secrets.resource_url()),
            settings.secret.clone(),
        )]);
    for (collection, name) in watched {
        tokio::spawn(watch::forever(
            client.clone(),
            collection,
            name,
            Arc::clone(&changed),
        ));
    }
    let keeper = Keeper {
        replica: Replica::new(settings.service.dns_name(), settings.lifetimes),
        started: Instant::now(),
        settings,
        client,
        secrets,
        store,
    };
    tokio::spawn(keeper.run(changed));
}

struct Keeper {
    settings: Settings,
    client: Client,
    secrets: Api<Secret>,
    store: Arc<CertificateStore>,
    replica: Replica,
    started: Instant,
}

/// Whether to look again soon, even if nothing changes.
#[derive(PartialEq)]
enum Progress {
    Settled,
    Waiting,
}

impl Keeper {
    async fn run(mut self, changed: Arc<Notify>) {
        let mut backoff = Backoff::up_to(LONGEST_RETRY_PAUSE);
        let mut logged = Vec::new();
        loop {
            let mut problems = Vec::new();
            let progress = self.reconcile(&mut problems).await.unwrap_or_else(|error| {
                problems.push(error);
                Progress::Waiting
            });
            let reasons: Vec<_> = problems.iter().map(describe).collect();
            for reason in reasons.iter().filter(|reason| !logged.contains(*reason)) {
                tracing::warn!(reason, "cannot keep the certificates up to date");
            }
            let mut pause = self.settings.lifetimes.tick();
            if progress == Progress::Settled && reasons.is_empty() {
                backoff.reset();
            } else {
                pause = pause.min(backoff.next_pause());
            }
            logged = reasons;
            sleep(SHORTEST_PAUSE).await;
            _ = timeout(pause, changed.notified()).await;
        }
    }

    /// A target's problem is added to `problems`, and does not stop the others being served.
    ///
    /// Targets are read before the Secret and patched only if unchanged since, so no replica can
    /// replace a bundle with an older one.
    async fn reconcile(&mut self, problems: &mut Vec<anyhow::Error>) -> anyhow::Result<Progress> {
        let Settings {
            targets,
            service,
            secret,
            ..
        } = &self.settings;
        let reads = targets.iter().map(|target| async {
            (in_time(target.read(&self.client, service)).await)
                .with_context(|| format!("cannot read {}", *target))
        });
        let callers: Vec<_> = (join_all(reads).await.into_iter())
            .map(|read| read.map_err(|error| problems.push(error)).ok())
            .collect();
        let secret = (in_time(self.secrets.get(secret)).await)
            .with_context(|| format!("cannot read the Secret {secret}"))?;

        let sighting = Sighting {
            now: Timestamp::now(),
            uptime: self.started.elapsed(),
            bundles: callers
                .iter()
                .flatten()
                .flat_map(Callers::bundles)
                .collect(),
            is_complete: callers.iter().all(Option::is_some),
        };
        let contents = Contents::read(&secret.data.clone().unwrap_or_default(), sighting.now);
        self.serve(&contents);
        match self.advance(secret, &contents, &sighting).await {
            Ok(Progress::Settled) => {}
            Ok(Progress::Waiting) => return Ok(Progress::Waiting),
            Err(error) => problems.push(error),
        }
        if contents.has_own_authority() {
            problems.extend(self.inject(&callers, &contents.bundle()).await);
        }
        Ok(if contents.can_sign() {
            Progress::Settled
        } else {
            Progress::Waiting
        })
    }

    /// Without a good pair in the Secret, the last one stays in use.
    fn serve(&self, contents: &Contents) {
        let served = self.store.current();
        if let Some(pair) = contents.key_pair_for(&self.settings.service.dns_name())
            && served.is_none_or(|served| served.certified.cert != pair.certified.cert)
        {
            self.store.set(pair);
        }
    }

    /// Writes the step that is due. After one, `contents` is out of date, whoever took it.
    async fn advance(
        &mut self,
        mut secret: Secret,
        contents: &Contents,
        sighting: &Sighting,
    ) -> anyhow::Result<Progress> {
        let Some((step, next)) = self.replica.propose(contents, sighting)? else {
            return Ok(Progress::Settled);
        };
        next.write(secret.data.get_or_insert_default());
        let name = &self.settings.secret;
        let parameters = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PostParams::default()
        };
        let write = async {
            match self.secrets.replace(name, &parameters, &secret).await {
                Ok(_) => tracing::info!(secret = name, "{}", step.in_past_tense()),
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                Err(error) => return Err(error),
            }
            Ok(Progress::Waiting)
        };
        (in_time(write).await).with_context(|| format!("cannot update the Secret {name}"))
    }

    async fn inject(&self, callers: &[Option<Callers>], bundle: &str) -> Vec<anyhow::Error> {
        let writes =
            (self.settings.targets.iter().zip(callers)).map(|(target, callers)| async move {
                (in_time(target.inject(&self.client, callers.as_ref()?, bundle)).await)
                    .with_context(|| format!("cannot inject the CA bundle into {target}"))
                    .err()
            });
        join_all(writes).await.into_iter().flatten().collect()
    }
}

async fn in_time<T, E: Into<anyhow::Error>>(
    request: impl Future<Output = Result<T, E>>,
) -> anyhow::Result<T> {
    let answer = timeout(REQUEST_TIMEOUT, request).await;
    answer
        .context("the API server did not answer")?
        .map_err(Into::into)
}
