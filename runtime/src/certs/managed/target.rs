//! The objects that hold a `caBundle`.

use std::fmt::{self, Display};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use kube::Client;
use kube::api::{GetParams, Patch, PatchParams};
use kube::core::Request;
use serde_json::{Value, json};

/// The name that this server's writes have in `managedFields`.
pub(super) const FIELD_MANAGER: &str = "kb-rs-certificates";

/// The Service in front of the replicas.
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) namespace: String,
}

impl Service {
    /// The name that API servers check the certificate against.
    pub(super) fn dns_name(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }
}

/// A webhook configuration or a CRD, which need not exist.
pub(crate) struct Target {
    group: &'static str,
    resource: &'static str,
    pub(super) name: String,
}

impl Target {
    pub(crate) fn mutating(name: &str) -> Self {
        Self::new(
            "admissionregistration.k8s.io",
            "mutatingwebhookconfigurations",
            name,
        )
    }

    pub(crate) fn validating(name: &str) -> Self {
        Self::new(
            "admissionregistration.k8s.io",
            "validatingwebhookconfigurations",
            name,
        )
    }

    pub(crate) fn definition(name: &str) -> Self {
        Self::new("apiextensions.k8s.io", "customresourcedefinitions", name)
    }

    fn new(group: &'static str, resource: &'static str, name: &str) -> Self {
        Self {
            group,
            resource,
            name: name.to_owned(),
        }
    }

    pub(super) fn collection(&self) -> Request {
        Request::new(format!("/apis/{}/v1/{}", self.group, self.resource))
    }

    /// Finds what in it calls `service`. In a target that does not exist, nothing does.
    pub(super) async fn read(&self, client: &Client, service: &Service) -> anyhow::Result<Callers> {
        let request = self.collection().get(&self.name, &GetParams::default())?;
        let object = match client.request(request).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Value::Null,
            result => result?,
        };
        Ok(Callers::find(&object, service))
    }

    /// Gives `bundle` to the `callers` that lack it, unless the target has changed since they
    /// were read. Of the kinds of patch, only JSON Patch is sure to keep the webhooks' order.
    pub(super) async fn inject(
        &self,
        client: &Client,
        callers: &Callers,
        bundle: &str,
    ) -> anyhow::Result<()> {
        let Some(operations) = callers.patch(bundle) else {
            return Ok(());
        };
        let parameters = PatchParams::apply(FIELD_MANAGER);
        // kube's own `Patch::Json` would bring in a second version of the json-patch crate.
        let mut request =
            (self.collection()).patch(&self.name, &parameters, &Patch::Merge(operations))?;
        let json_patch = HeaderValue::from_static("application/json-patch+json");
        request.headers_mut().insert(CONTENT_TYPE, json_patch);
        match client.request_text(request).await {
            Ok(_) if callers.bundles().all(|it| it == bundle.as_bytes()) => {}
            Ok(_) => tracing::info!(object = %self, "injected the CA bundle"),
            // The watch reports whatever got there first.
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource, self.name)
    }
}

/// The `clientConfig`s in one revision of a target that name this Service.
pub(super) struct Callers {
    resource_version: Value,
    /// A JSON Pointer to each, and its `caBundle`.
    configs: Vec<(String, Vec<u8>)>,
    /// A CRD's `managedFields` without this server's entry, if it has one. While `caBundle` has
    /// an owner, server-side apply cannot remove the conversion around it.
    disowned: Option<Vec<Value>>,
}

impl Callers {
    fn find(object: &Value, service: &Service) -> Self {
        let webhooks = object["webhooks"].as_array().map_or(0, Vec::len);
        let configs = (0..webhooks)
            .map(|index| format!("/webhooks/{index}/clientConfig"))
            .chain(["/spec/conversion/webhook/clientConfig".to_owned()])
            .filter_map(|pointer| {
                let config = object.pointer(&pointer)?;
                let is_ours = config["service"]["name"] == *service.name
                    && config["service"]["namespace"] == *service.namespace;
                let bundle = BASE64_STANDARD.decode(config["caBundle"].as_str().unwrap_or(""));
                is_ours.then(|| (pointer, bundle.unwrap_or_default()))
            });
        let is_ours = |entry: &Value| entry["manager"] == FIELD_MANAGER;
        let disowned = (object["metadata"]["managedFields"].as_array())
            .filter(|all| object["spec"]["conversion"].is_object() && all.iter().any(is_ours))
            .map(|all| all.iter().filter(|it| !is_ours(it)).cloned().collect());
        Self {
            disowned,
            resource_version: object["metadata"]["resourceVersion"].clone(),
            configs: configs.collect(),
        }
    }

    pub(super) fn bundles(&self) -> impl Iterator<Item = Vec<u8>> {
        self.configs.iter().map(|(_, bundle)| bundle.clone())
    }

    fn patch(&self, bundle: &str) -> Option<Vec<Value>> {
        let encoded = BASE64_STANDARD.encode(bundle);
        // This makes a lost race a Conflict; a failed `test` would look like any invalid patch.
        let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": self.resource_version});
        let additions = (self.configs.iter())
            .filter(|(_, carried)| carried != bundle.as_bytes())
            .map(|(pointer, _)| json!({"op": "add", "path": format!("{pointer}/caBundle"), "value": encoded}));
        let mut operations: Vec<_> = [guard].into_iter().chain(additions).collect();
        // Writing a field takes ownership of it, so giving that up needs a write of its own.
        if let ([_], Some(others)) = (&operations[..], &self.disowned) {
            operations
                .push(json!({"op": "add", "path": "/metadata/managedFields", "value": others}));
        }
        (operations.len() > 1).then_some(operations)
    }
}
