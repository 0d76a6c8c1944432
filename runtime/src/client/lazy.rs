use std::sync::Arc;

use kube::Client;
use tokio::sync::OnceCell;

const OWN_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// A client that finds its configuration on first use, and tries again if that fails. So a
/// server starts without a cluster, and one that never uses the client never connects.
///
/// Its default namespace is `POD_NAMESPACE`, or else the Pod's own, or else `default`.
pub(crate) fn lazy_client() -> Client {
    let connected = Arc::new(OnceCell::new());
    let service = tower::service_fn(move |request| {
        let connected = Arc::clone(&connected);
        async move {
            connected
                .get_or_try_init(Client::try_default)
                .await?
                .send(request)
                .await
        }
    });
    let namespace = std::env::var("POD_NAMESPACE")
        .ok()
        .filter(|name| !name.is_empty())
        .or_else(|| std::fs::read_to_string(OWN_NAMESPACE_FILE).ok());
    Client::new(service, namespace.as_deref().unwrap_or("default").trim())
}
