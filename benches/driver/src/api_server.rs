//! A real, throw-away kube-apiserver, which `kb-rs dev` starts.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use crate::client::Connection;
use crate::scaffold::Scaffold;
use crate::server::client_trusting;

/// It has the scaffold's webhooks registered, and ends when this is dropped.
pub struct ApiServer {
    _session: Session,
    connection: Connection,
    token: String,
}

struct Session(Child);

impl ApiServer {
    pub fn start(scaffold: &Scaffold) -> Result<Self> {
        eprintln!("starting kube-apiserver with `kb-rs dev`");
        // `cat` keeps the session open until its input is closed.
        let mut dev = scaffold.kb_rs("dev -- sh -c");
        dev.arg("echo \"$KUBECONFIG\"; cat");
        let mut session = Session(dev.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let mut lines = BufReader::new(session.0.stdout.take().context("it is piped")?).lines();
        let kubeconfig = fs::read_to_string(lines.next().context("`kb-rs dev` failed")??)?;
        let field = |key: &str| {
            let mut lines = kubeconfig.lines();
            let value = lines.find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(": "));
            (value.map(|it| it.trim_matches(['"', '\''])))
                .with_context(|| format!("the kubeconfig has no {key}"))
        };

        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(field("certificate-authority")?)? {
            roots.add(certificate?)?;
        }
        let address = field("server")?.trim_start_matches("https://").parse()?;
        Ok(Self {
            connection: Connection::open_to("127.0.0.1", address, client_trusting(roots)?)?,
            token: field("token")?.to_owned(),
            _session: session,
        })
    }

    /// The bytes of a whole request, for [`Self::exchange`].
    pub fn request(&self, method: &str, path: &str, object: &Value) -> Vec<u8> {
        let body = object.to_string();
        format!(
            "{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            self.token,
            body.len()
        )
        .into()
    }

    /// Whether the request succeeded, and the body of the reply.
    pub fn exchange(&mut self, request: &[u8]) -> Result<(bool, &[u8])> {
        self.connection.exchange(request)
    }

    /// Sends a request that must succeed.
    pub fn send(&mut self, method: &str, path: &str, object: &Value) -> Result<Value> {
        let request = self.request(method, path, object);
        let (succeeded, body) = self.exchange(&request)?;
        let body = serde_json::from_slice(body)?;
        ensure!(succeeded, "{method} {path} failed: {body}");
        Ok(body)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.0.wait();
    }
}
