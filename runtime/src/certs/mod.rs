//! Where the serving certificate comes from. Each source feeds the one [`CertificateStore`].

mod certificate;
mod files;
pub(crate) mod managed;
mod pair;
pub(crate) mod rotation;
mod store;
mod throwaway;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use pair::{KeyPair, provider};
pub(crate) use store::CertificateStore;

pub(crate) enum Source {
    /// `tls.crt` and `tls.key` in this folder.
    Files(PathBuf),
    /// Issued and renewed by the replicas themselves.
    Managed(managed::Settings),
    /// Self-signed and never stored, for running on a developer's machine.
    Throwaway,
}

impl Source {
    /// Keeps `store` supplied from now on, without waiting for the first certificate.
    pub(crate) fn start(
        self,
        client: kube::Client,
        store: Arc<CertificateStore>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Files(folder) => files::watch(folder, store)?,
            Self::Managed(settings) => managed::start(settings, client, store),
            Self::Throwaway => store.set(throwaway::issue()?),
        }
        Ok(())
    }
}
