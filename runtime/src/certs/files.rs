//! Serves the `tls.crt` and `tls.key` in a folder, and follows them as they change.
//!
//! The files are polled: change notifications miss the symlink swaps by which the kubelet
//! updates a mounted Secret.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::{Context, ensure};

use super::{CertificateStore, KeyPair};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(super) fn watch(folder: PathBuf, store: Arc<CertificateStore>) -> io::Result<()> {
    let mut watcher = Watcher {
        folder,
        store,
        served: None,
        complaint: None,
    };
    watcher.poll();
    let poll_forever = move || loop {
        thread::sleep(POLL_INTERVAL);
        watcher.poll();
    };
    thread::Builder::new()
        .name("certificates".into())
        .spawn(poll_forever)
        .map(drop)
}

struct Watcher {
    folder: PathBuf,
    store: Arc<CertificateStore>,
    /// The contents of the files that are being served.
    served: Option<[Vec<u8>; 2]>,
    /// The last problem logged, so that each is logged once.
    complaint: Option<String>,
}

impl Watcher {
    fn poll(&mut self) {
        let complaint = self.reload().err().map(|error| format!("{error:#}"));
        if let Some(reason) = &complaint
            && complaint != self.complaint
        {
            let consequence = if self.served.is_some() {
                "keeping the last good certificate"
            } else {
                "waiting for a certificate"
            };
            tracing::warn!(folder = ?self.folder, reason, "{consequence}");
        }
        self.complaint = complaint;
    }

    fn reload(&mut self) -> anyhow::Result<()> {
        let read =
            |name| fs::read(self.folder.join(name)).with_context(|| format!("cannot read {name}"));
        let contents = [read("tls.crt")?, read("tls.key")?];
        if self.served.as_ref() != Some(&contents) {
            let pair = KeyPair::from_pem(&contents[0], &contents[1])?;
            ensure!(
                !pair.has_expired(),
                "the certificate expired at {}",
                pair.not_after
            );
            self.store.set(pair);
            self.served = Some(contents);
        }
        Ok(())
    }
}
