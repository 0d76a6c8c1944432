//! Where the serving certificate comes from. Each source feeds the one [`CertificateStore`].

mod files;
mod pair;
mod store;
mod throwaway;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use pair::{KeyPair, provider};
pub(crate) use store::CertificateStore;

pub(crate) enum Source {
    /// `tls.crt` and `tls.key` in this folder.
    Files(PathBuf),
    /// Self-signed and never stored, for running on a developer's machine.
    Throwaway,
}

impl Source {
    /// Keeps `store` supplied from now on, without waiting for the first certificate.
    pub(crate) fn start(self, store: Arc<CertificateStore>) -> anyhow::Result<()> {
        match self {
            Self::Files(folder) => files::watch(folder, store)?,
            Self::Throwaway => store.set(throwaway::issue()?),
        }
        Ok(())
    }
}
