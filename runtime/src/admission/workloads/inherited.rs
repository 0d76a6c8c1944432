//! The violations that a controller's new object inherits from its owner's template.
//!
//! The handler is asked what it would find if the owner were created now. The owner is stored
//! although the webhook sees every write of its kind, so those violations were admitted before.
//! Running only the check on the template would not show that: a handler may check Pods alone.

use std::sync::Arc;

use anyhow::{anyhow, ensure};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::json;

use super::owners::{Owners, Stored, controller_of, field};
use super::workload::Workload;
use crate::admission::envelope;
use crate::handler::{Baseline, Cause, FieldError, Refusal, Request, Review, Validator};

/// What the object of `review` inherits. Only the nearest owner counts, so adoption gains nothing.
pub(super) async fn violations<S, H>(
    handler: H,
    state: &S,
    review: &Review,
    client: &kube::Client,
    trusted_kinds: &[&str],
) -> anyhow::Result<Vec<FieldError>>
where
    H: for<'a> Validator<'a, PodTemplateSpec, S>,
{
    let Some(creation) = creation_of_source(review, client, trusted_kinds).await? else {
        return Ok(Vec::new());
    };
    let Some(workload) = Workload::of(&creation).map_err(unjudged)? else {
        return Ok(Vec::new());
    };
    let template = workload.decode().map(Box::new).map_err(unjudged)?;
    let request = Request::new(creation.clone(), workload.location).against(Baseline::Everything);
    // Only what `deny_new_violations` finds is inherited, whatever else the handler says.
    match handler.call(&template.value, &request, state).await {
        Err(refusal) if !matches!(refusal.cause, Cause::Denied(_)) => Err(unjudged(refusal)),
        _ => Ok(request.take_violations()),
    }
}

/// A dry run that creates the object which holds the template for the object of `review`.
async fn creation_of_source(
    review: &Review,
    client: &kube::Client,
    trusted_kinds: &[&str],
) -> anyhow::Result<Option<Arc<Review>>> {
    let mut owners = Owners::of(review)?;
    if !(owners.next_name()).is_some_and(|(kind, _)| trusted_kinds.contains(&kind)) {
        return Ok(None);
    }
    let Some(owner) = owners.next(client).await? else {
        return Ok(None);
    };
    let source = (older_revision(&owner, review, client).await?).unwrap_or(owner);
    let it = &source.resource;
    let request = json!({
        "uid": review.fields.uid,
        "operation": "CREATE",
        "dryRun": true,
        "kind": {"group": it.group, "version": it.version, "kind": it.kind},
        "resource": {"group": it.group, "version": it.version, "resource": it.plural},
        "userInfo": review.fields.user,
    });
    // The object goes in as text, so that it is decoded exactly as when it was admitted.
    let creation = format!(
        r#"{{"apiVersion":"admission.k8s.io/v1","request":{{"object":{},{}}}"#,
        source.json,
        &request.to_string()[1..],
    );
    let mut creation = envelope::parse(creation.into(), &mut |_| {})?;
    creation.fields.settings.clone_from(&review.fields.settings);
    Ok(Some(Arc::new(creation)))
}

/// During a rollout, a StatefulSet makes the Pods below its partition from the previous template,
/// which only a ControllerRevision still holds.
async fn older_revision(
    owner: &Stored,
    review: &Review,
    client: &kube::Client,
) -> anyhow::Result<Option<Stored>> {
    let Some(pod) = (review.object()).filter(|_| owner.resource.kind == "StatefulSet") else {
        return Ok(None);
    };
    let name: String = field(pod, &["metadata", "labels", "controller-revision-hash"])?;
    let status = |key| field::<String>(owner.text(), &["status", key]);
    if name != status("currentRevision")? || name == status("updateRevision")? {
        return Ok(None);
    }
    let kind = ("apps/v1", "ControllerRevision");
    let revision = Stored::read(client, kind, review.namespace(), &name).await?;
    ensure!(
        controller_of(&revision.metadata).map(|it| it.uid) == owner.metadata.uid,
        "the ControllerRevision {name} does not belong to the StatefulSet"
    );
    Ok(Some(revision))
}

fn unjudged(refusal: Refusal) -> anyhow::Error {
    match refusal.cause {
        Cause::Error(error) => error,
        Cause::Fault(message) => anyhow!(message),
        Cause::Denied(denial) => anyhow!(denial.message),
    }
    .context("cannot check the owner's template")
}
