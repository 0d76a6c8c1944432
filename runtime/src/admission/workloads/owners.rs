//! The verified chain of owners of a new object: Pod, ReplicaSet, Deployment, for example.
//!
//! Any client can write `ownerReferences`, and a controller adopts whatever has the right labels.
//! So a reference counts only with more evidence:
//!
//! - The first owner is believed because its own controller makes the request.
//! - The next is believed while it has the Pod spec of the object that names it. An adopted
//!   ReplicaSet with another spec ends the chain, and so does one from before a rollout.
//!
//! Each owner is read from the cluster, and must have the uid that the reference gives.

use anyhow::{Context, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Resource};
use serde::de::DeserializeOwned;

use super::workload::template_location;
use crate::handler::{Operation, Review};
use crate::json::{DecodeError, Text};

/// One of Kubernetes' workload controllers.
struct Controller {
    /// The `apiVersion` and kind of the objects that it acts for.
    owner: (&'static str, &'static str),
    creates: &'static str,
    /// In `kube-system`.
    service_account: &'static str,
}

#[rustfmt::skip]
const CONTROLLERS: [Controller; 7] = [
    Controller { owner: ("v1", "ReplicationController"), creates: "Pod", service_account: "replication-controller" },
    Controller { owner: ("apps/v1", "DaemonSet"), creates: "Pod", service_account: "daemon-set-controller" },
    Controller { owner: ("apps/v1", "Deployment"), creates: "ReplicaSet", service_account: "deployment-controller" },
    Controller { owner: ("apps/v1", "ReplicaSet"), creates: "Pod", service_account: "replicaset-controller" },
    Controller { owner: ("apps/v1", "StatefulSet"), creates: "Pod", service_account: "statefulset-controller" },
    Controller { owner: ("batch/v1", "CronJob"), creates: "Job", service_account: "cronjob-controller" },
    Controller { owner: ("batch/v1", "Job"), creates: "Pod", service_account: "job-controller" },
];

impl Controller {
    /// The controller that creates a `kind` for such an `owner`.
    fn of(kind: &str, owner: &OwnerReference) -> Option<&'static Self> {
        let owner = (&*owner.api_version, &*owner.kind);
        (CONTROLLERS.iter()).find(|it| it.creates == kind && it.owner == owner)
    }

    fn sent(&self, review: &Review) -> bool {
        let user = review.fields.user.username.as_deref().unwrap_or_default();
        // Without `--use-service-account-credentials`, all controllers are this one user.
        user == "system:kube-controller-manager"
            || user.strip_prefix("system:serviceaccount:kube-system:") == Some(self.service_account)
    }
}

/// Whether one of Kubernetes' workload controllers makes the request.
pub(super) fn is_from_controller(review: &Review) -> bool {
    CONTROLLERS.iter().any(|controller| controller.sent(review))
}

/// An object that was read from the cluster.
#[derive(Clone)]
pub(crate) struct Stored {
    pub(crate) resource: ApiResource,
    pub(crate) metadata: ObjectMeta,
    pub(super) json: String,
}

impl Stored {
    pub(super) async fn read(
        client: &kube::Client,
        (api_version, kind): (&str, &str),
        namespace: Option<&str>,
        name: &str,
    ) -> anyhow::Result<Self> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let collection = kube::core::Request::new(DynamicObject::url_path(&resource, namespace));
        let json = (client
            .request_text(collection.get(name, &Default::default())?)
            .await)
            .with_context(|| format!("cannot read the {kind} {name}"))?;
        Ok(Self {
            resource,
            metadata: field(Text::new(&json), &["metadata"])?,
            json,
        })
    }

    pub(super) fn text(&self) -> Text<'_> {
        Text::new(&self.json)
    }

    fn pod_spec(&self) -> Result<serde_json::Value, DecodeError> {
        let location = template_location(&self.resource.group, &self.resource.kind);
        field(
            self.text(),
            &[location.unwrap_or_default(), &["spec"]].concat(),
        )
    }
}

/// The owners of the object that a request creates, nearest first. Each is read when asked for.
pub(crate) struct Owners<'a> {
    namespace: Option<&'a str>,
    next: Option<OwnerReference>,
    /// The owner that `next` comes from, unless it comes from the request.
    previous: Option<Stored>,
}

impl<'a> Owners<'a> {
    /// The chain is empty unless the owner's controller makes the request, and it is a creation.
    pub(crate) fn of(review: &'a Review) -> Result<Self, DecodeError> {
        let created = review
            .object()
            .filter(|_| review.operation == Operation::Create);
        Self::named_in(created, review)
    }

    /// As [`Self::of`], also where the controller updates or deletes what it owns, as when it scales.
    pub(crate) fn of_any_write(review: &'a Review) -> Result<Self, DecodeError> {
        Self::named_in(review.old_object().or(review.object()), review)
    }

    fn named_in(object: Option<Text<'_>>, review: &'a Review) -> Result<Self, DecodeError> {
        let metadata = object
            .map(|object| field(object, &["metadata"]))
            .transpose()?;
        let is_sender = |owner: &OwnerReference| {
            Controller::of(&review.kind.kind, owner).is_some_and(|it| it.sent(review))
        };
        Ok(Self {
            namespace: review.namespace(),
            next: metadata.as_ref().and_then(controller_of).filter(is_sender),
            previous: None,
        })
    }

    /// The kind and name that [`Self::next`] would read.
    pub(crate) fn next_name(&self) -> Option<(&str, &str)> {
        (self.next.as_ref()).map(|owner| (&*owner.kind, &*owner.name))
    }

    /// The next owner, or `None` where the evidence ends.
    pub(crate) async fn next(&mut self, client: &kube::Client) -> anyhow::Result<Option<Stored>> {
        let Some(OwnerReference {
            api_version,
            kind,
            name,
            uid,
            ..
        }) = self.next.take()
        else {
            return Ok(None);
        };
        let owner = Stored::read(client, (&api_version, &kind), self.namespace, &name).await?;
        ensure!(
            owner.metadata.uid.as_ref() == Some(&uid),
            "the {kind} {name} does not have the uid in `ownerReferences`"
        );
        if let Some(previous) = &self.previous
            && previous.pod_spec()? != owner.pod_spec()?
        {
            return Ok(None);
        }
        self.next = controller_of(&owner.metadata).filter(|it| Controller::of(&kind, it).is_some());
        self.previous = Some(owner.clone());
        Ok(Some(owner))
    }
}

/// The one owner that an object names as its controller.
pub(super) fn controller_of(metadata: &ObjectMeta) -> Option<OwnerReference> {
    let mut owners = metadata.owner_references.iter().flatten();
    owners.find(|it| it.controller == Some(true)).cloned()
}

/// The value at `path`, or the default if there is none.
pub(super) fn field<T>(object: Text<'_>, path: &[&str]) -> Result<T, DecodeError>
where
    T: DeserializeOwned + Default,
{
    Ok(object
        .decode_at(path)?
        .map(|it| it.value)
        .unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use serde_json::{Value, json};

    use super::*;

    fn object(kind: &str, image: &str, owner: &str) -> Value {
        let owner = json!({"apiVersion": "apps/v1", "kind": owner, "name": "web", "uid": owner, "controller": true});
        json!({
            "metadata": {"uid": kind, "ownerReferences": [owner]},
            "spec": {"template": {"spec": {"containers": [{"image": image}]}}},
        })
    }

    /// The kinds in the chain of a Pod whose ReplicaSet runs `image`, and its Deployment `app:1`.
    async fn chain(image: &'static str) -> Vec<String> {
        let cluster = tower::service_fn(move |request: http::Request<_>| async move {
            let found = match request.uri().path() {
                "/apis/apps/v1/namespaces/shop/replicasets/web" => {
                    object("ReplicaSet", image, "Deployment")
                }
                "/apis/apps/v1/namespaces/shop/deployments/web" => {
                    object("Deployment", "app:1", "StatefulSet")
                }
                other => panic!("{other} was read"),
            };
            let body = kube::client::Body::from(found.to_string().into_bytes());
            Ok::<_, Infallible>(http::Response::new(body))
        });
        let client = kube::Client::new(cluster, "default");
        let review = json!({"apiVersion": "admission.k8s.io/v1", "request": {
            "uid": "1",
            "operation": "CREATE",
            "namespace": "shop",
            "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "resource": {"group": "", "version": "v1", "resource": "pods"},
            "userInfo": {"username": "system:kube-controller-manager"},
            "object": object("Pod", image, "ReplicaSet"),
        }});
        let review =
            crate::admission::envelope::parse(review.to_string().into(), &mut |_| {}).unwrap();
        let (mut owners, mut kinds) = (Owners::of(&review).unwrap(), Vec::new());
        while let Some(owner) = owners.next(&client).await.unwrap() {
            kinds.push(owner.resource.kind);
        }
        kinds
    }

    #[tokio::test]
    async fn a_chain_of_owners_ends_at_an_adopted_object() {
        assert_eq!(chain("app:1").await, ["ReplicaSet", "Deployment"]);
        assert_eq!(chain("adopted:1").await, ["ReplicaSet"]);
    }
}
