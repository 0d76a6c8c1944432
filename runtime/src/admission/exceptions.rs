//! Whether one of the policy's exceptions covers a request.

use std::time::SystemTime;

use super::workloads::Owners;
use crate::handler::Review;
use crate::shared::plural;
use crate::shared::policy::Exception;

/// The first of `exceptions` that has not ended and is for the request's object, its namespace, or a
/// workload that Kubernetes' controllers make it for.
pub(super) async fn covering<'a>(
    exceptions: &'a [Exception],
    review: &Review,
    client: &kube::Client,
) -> anyhow::Result<Option<&'a Exception>> {
    let now = SystemTime::now();
    // A Namespace is said to be in itself, but an exception may also name it as any other object.
    let is_here = |it: &Exception| {
        it.namespace.as_deref() == review.namespace()
            || (it.namespace.is_none() && review.is_kind("", "Namespace"))
    };
    let current: Vec<_> = exceptions
        .iter()
        .filter(|it| now < it.until.end && is_here(it))
        .collect();
    let is_of = |it: &Exception, kind: &str| {
        it.kind
            .as_ref()
            .is_some_and(|it| it.eq_ignore_ascii_case(kind))
    };
    let naming = |kind: &str, name: &str| {
        (current.iter().copied()).find(|it| is_of(it, kind) && it.name.as_deref() == Some(name))
    };

    let is_for_object = |it: &&Exception| match (&it.kind, &it.name) {
        // By the resource too, so that one for a Deployment covers its `scale`.
        (Some(kind), Some(name)) => {
            review.own_name() == Some(name)
                && (is_of(it, &review.kind.kind) || plural::guess(kind) == review.resource.resource)
        }
        _ => true,
    };
    if let Some(exception) = current.iter().copied().find(is_for_object) {
        return Ok(Some(exception));
    }

    let mut owners = Owners::of_any_write(review)?;
    let Some((kind, name)) = owners.next_name() else {
        return Ok(None);
    };
    if let Some(exception) = naming(kind, name) {
        return Ok(Some(exception));
    }
    let grandparent = match kind {
        "ReplicaSet" => "Deployment",
        "Job" => "CronJob",
        _ => return Ok(None),
    };
    if !current.iter().any(|it| is_of(it, grandparent)) {
        return Ok(None);
    }
    owners.next(client).await?;
    match owners
        .next_name()
        .and_then(|(kind, name)| naming(kind, name))
    {
        Some(exception) => Ok(owners.next(client).await?.map(|_| exception)),
        None => Ok(None),
    }
}
