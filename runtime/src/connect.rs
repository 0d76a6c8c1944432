//! The objects of CONNECT requests, which k8s-openapi lacks.
//!
//! They have no metadata: the Pod, Node or Service is named by
//! [`Request::name`](crate::Request::name).

use serde::{Deserialize, Serialize};

/// The object of a CONNECT request.
pub trait ConnectOptions {
    /// Its `kind`.
    const KIND: &'static str;
}

macro_rules! options {
    ($(
        #[doc = $doc:literal]
        $kind:ident {
            $(#[doc = $field_doc:literal] $field:ident: $type:ty,)*
        }
    )*) => {$(
        #[doc = $doc]
        #[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
        #[serde(default)]
        pub struct $kind {
            $(#[doc = $field_doc] pub $field: $type,)*
        }

        impl ConnectOptions for $kind {
            const KIND: &'static str = stringify!($kind);
        }
    )*};
}

options! {
    /// What `kubectl exec` and `kubectl cp` ask for.
    PodExecOptions {
        /// The program and its arguments. No shell is involved.
        command: Vec<String>,
        /// The container. It may be left out if the Pod has only one.
        container: Option<String>,
        /// Whether standard input is connected.
        stdin: bool,
        /// Whether standard output is connected.
        stdout: bool,
        /// Whether standard error is connected.
        stderr: bool,
        /// Whether a terminal is allocated.
        tty: bool,
    }

    /// What `kubectl attach` asks for.
    PodAttachOptions {
        /// The container. It may be left out if the Pod has only one.
        container: Option<String>,
        /// Whether standard input is connected.
        stdin: bool,
        /// Whether standard output is connected.
        stdout: bool,
        /// Whether standard error is connected.
        stderr: bool,
        /// Whether a terminal is allocated.
        tty: bool,
    }

    /// What `kubectl port-forward` asks for.
    PodPortForwardOptions {
        /// The ports. Empty for clients that, like kubectl, name them after connecting.
        ports: Vec<i32>,
    }

    /// A request that the API server is to pass on to a Pod.
    PodProxyOptions {
        /// The URL path to ask the Pod for.
        path: String,
    }

    /// A request that the API server is to pass on to a Node's kubelet.
    NodeProxyOptions {
        /// The URL path to ask the kubelet for.
        path: String,
    }

    /// A request that the API server is to pass on to a Service.
    ServiceProxyOptions {
        /// The URL path to ask the Service for.
        path: String,
    }
}
