//! Starting and stopping the control plane.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rcgen::KeyPair;
use serde_json::json;
use tempfile::TempDir;

use super::accounts::DefaultAccounts;
use super::{Api, Process, find_program, free_ports, wait_until};

/// kube-apiserver and etcd, stopped and erased when dropped. Pods are stored, never started.
pub struct ControlPlane {
    // Fields drop in order: the programs end before their folder goes.
    _accounts: DefaultAccounts,
    _api_server: Process,
    _etcd: Process,
    folder: TempDir,
    api: Api,
    url: String,
}

impl ControlPlane {
    /// Starts both programs, giving kube-apiserver `extra_flags`, and waits until it is ready.
    pub fn start(extra_flags: &[&str]) -> Result<Self> {
        let (api_server, etcd) = (find_program("kube-apiserver")?, find_program("etcd")?);
        let folder = tempfile::Builder::new()
            .prefix("kb-rs-cluster-")
            .tempdir()?;
        let path = folder.path();
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;

        let signing_key = KeyPair::generate()?;
        let token = crate::text::digest(&KeyPair::generate()?.serialize_pem());
        fs::write(path.join("sa.key"), signing_key.serialize_pem())?;
        fs::write(path.join("sa.pub"), signing_key.public_key_pem())?;
        fs::write(
            path.join("tokens.csv"),
            format!("{token},admin,admin,system:masters\n"),
        )?;

        let [etcd_port, peer_port, api_port] = free_ports()?;
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let mut etcd = Process::start(
            Command::new(etcd).current_dir(path).args([
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                &format!("--listen-client-urls={etcd_url}"),
                &format!("--advertise-client-urls={etcd_url}"),
                &format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
            ]),
            &path.join("etcd.log"),
        )?;
        let mut api_server = Process::start(
            Command::new(api_server)
                .current_dir(path)
                .args([
                    &format!("--etcd-servers={etcd_url}"),
                    &format!("--secure-port={api_port}"),
                    "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none",
                    "--cert-dir=certs",
                    "--token-auth-file=tokens.csv",
                    "--authorization-mode=RBAC",
                    "--service-account-issuer=https://kubernetes.default.svc",
                    "--service-account-key-file=sa.pub",
                    "--service-account-signing-key-file=sa.key",
                    // On loopback, so that a webhook's Service can never lead off this machine.
                    "--service-cluster-ip-range=127.77.0.0/16",
                    "--allow-privileged",
                ])
                .args(extra_flags),
            &path.join("kube-apiserver.log"),
        )?;

        let url = format!("https://127.0.0.1:{api_port}");
        let connect = || Api::new(&url, &fs::read(path.join("certs/apiserver.crt"))?, &token);
        wait_until("kube-apiserver", || {
            etcd.ensure_running()?;
            api_server.ensure_running()?;
            Ok(connect().is_ok_and(|api| {
                ["/readyz", "/api/v1/namespaces/default"]
                    .iter()
                    .all(|path| api.get(path).is_ok())
            }))
        })?;
        let plane = Self {
            _accounts: DefaultAccounts::start(connect()?),
            api: connect()?,
            _api_server: api_server,
            _etcd: etcd,
            folder,
            url,
        };
        wait_until("the default ServiceAccount", || {
            let account = "/api/v1/namespaces/default/serviceaccounts/default";
            Ok(plane.api.get(account).is_ok())
        })?;
        plane.write_kubeconfig(&plane.kubeconfig(), &token)?;
        Ok(plane)
    }

    /// A client with every permission.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The folder that holds the logs and keys, and goes with the control plane.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("kubeconfig")
    }

    /// Writes a kubeconfig for the holder of `token`.
    pub fn write_kubeconfig(&self, path: &Path, token: &str) -> Result<()> {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "kb-rs",
            "contexts": [{"name": "kb-rs", "context": {"cluster": "kb-rs", "user": "kb-rs"}}],
            "clusters": [
                {
                    "name": "kb-rs",
                    "cluster": {
                        "server": self.url,
                        "certificate-authority": self.folder().join("certs/apiserver.crt"),
                    },
                },
            ],
            "users": [{"name": "kb-rs", "user": {"token": token}}],
        });
        Ok(fs::write(path, crate::yaml::write(&config)?)?)
    }
}
