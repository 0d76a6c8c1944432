//! The client for a real cluster.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use http::Uri;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tokio::sync::OnceCell;
use tower::BoxError;

const OWN_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// Which cluster the client reaches. `~/.kube/config` alone chooses none, because it holds a
/// person's own rights, perhaps in production.
#[derive(Args, Clone)]
#[command(next_help_heading = "The cluster [default: the Pod's own; outside a Pod, none]")]
pub(crate) struct ClusterOptions {
    /// Reach the cluster of this kubeconfig file
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Reach the cluster of this context, in --kubeconfig or else in kubectl's configuration
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ClusterOptions {
    /// If it `is_local_run`, `KUBECONFIG` is that of a person's shell, and so chooses nothing either.
    async fn connect(&self, is_local_run: bool) -> Result<Client, BoxError> {
        let is_named = env::var_os("KUBECONFIG").is_some_and(|path| !path.is_empty());
        let kubeconfig = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Kubeconfig::read_from(file)?,
            (None, Some(_)) => Kubeconfig::read()?,
            (None, None) if is_named && !is_local_run => Kubeconfig::read()?,
            (None, None) if env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                return Ok(Config::incluster()?.try_into()?);
            }
            (None, None) => {
                return Err(
                    "outside a Pod, the server connects to a cluster only if you name one; \
                    use `kb-rs dev`, `make run RUN_CONTEXT=NAME`, --context or \
                    --kubeconfig"
                        .into(),
                );
            }
        };
        let choice = KubeConfigOptions {
            context: self.context.clone(),
            ..KubeConfigOptions::default()
        };
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &choice).await?;
        // As in kubectl: to a proxy, loopback would mean the proxy's own machine.
        if is_loopback(&config.cluster_url) {
            config.proxy_url.take_if(|proxy| is_from_environment(proxy));
        }
        Ok(config.try_into()?)
    }
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn is_from_environment(proxy: &Uri) -> bool {
    (["HTTPS_PROXY", "https_proxy"].into_iter())
        .filter_map(|name| env::var(name).ok()?.parse::<Uri>().ok())
        .any(|named| named == *proxy)
}

/// A client that finds its configuration on first use, and tries again if that fails. So a
/// server starts without a cluster, and one that never uses the client never connects.
///
/// Its default namespace is `POD_NAMESPACE`, or else the Pod's own, or else `default`.
pub(crate) fn lazy_client(cluster: ClusterOptions, is_local_run: bool) -> Client {
    let shared = Arc::new((cluster, OnceCell::new()));
    let service = tower::service_fn(move |request| {
        let shared = Arc::clone(&shared);
        async move {
            let (cluster, connected) = &*shared;
            let client = connected
                .get_or_try_init(|| cluster.connect(is_local_run))
                .await?;
            Ok::<_, BoxError>(client.send(request).await?)
        }
    });
    let namespace = env::var("POD_NAMESPACE")
        .ok()
        .filter(|name| !name.is_empty())
        .or_else(|| std::fs::read_to_string(OWN_NAMESPACE_FILE).ok());
    Client::new(service, namespace.as_deref().unwrap_or("default").trim())
}
