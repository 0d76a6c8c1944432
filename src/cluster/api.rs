//! Plain requests to the throw-away API server.

use std::io::BufReader;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body};

/// A client for one API server and one user.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    url: String,
    token: String,
}

/// The API server's answer, whether it agreed or not.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The JSON body; any other body is a string.
    pub body: Value,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    /// The body of a success, or the API server's reason as an error.
    pub fn into_body(self) -> Result<Value> {
        ensure!(
            self.status < 300,
            "{} ({})",
            self.body["message"]
                .as_str()
                .unwrap_or("the API server refused"),
            self.status
        );
        Ok(self.body)
    }
}

impl Api {
    /// A client that trusts only the certificates in `ca_pem`.
    pub fn new(url: &str, ca_pem: &[u8], token: &str) -> Result<Self> {
        let roots = parse_pem(ca_pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, which loopback does not need"
        )]
        let ring = rustls::crypto::ring::default_provider();
        let config = Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::from(roots))
                    .unversioned_rustls_crypto_provider(ring.into())
                    .build(),
            )
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)));
        Ok(Self {
            agent: config.build().into(),
            url: url.to_owned(),
            token: token.to_owned(),
        })
    }

    fn run(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type)
            .body(if body.is_null() {
                String::new()
            } else {
                body.to_string()
            })?;
        Ok(self.agent.run(request)?)
    }

    /// The events of the watch at `path`, as they happen.
    pub fn watch(&self, path: &str) -> Result<impl Iterator<Item = serde_json::Result<Value>>> {
        let response = self.run("GET", path, "application/json", &Value::Null)?;
        ensure!(response.status().is_success(), "cannot watch {path}");
        let events = BufReader::new(response.into_body().into_reader());
        Ok(serde_json::Deserializer::from_reader(events).into_iter())
    }

    /// Sends any request. A null `body` is none.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Reply> {
        let mut response = self.run(method, path, content_type, body)?;
        let warnings = response
            .headers()
            .get_all("Warning")
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .collect();
        let text = response
            .body_mut()
            .with_config()
            .limit(1 << 30)
            .read_to_string()?;
        Ok(Reply {
            status: response.status().as_u16(),
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
            warnings,
        })
    }

    /// Reads `path`.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, "application/json", &Value::Null)?
            .into_body()
    }

    /// The server's minor version, such as 37 for Kubernetes 1.37.
    pub fn minor_version(&self) -> Result<u32> {
        let version = self.get("/version")?;
        (version["minor"].as_str().and_then(|it| it.parse().ok()))
            .with_context(|| format!("the API server gives no minor version in {version}"))
    }

    /// Creates `object` in the collection at `path`.
    pub fn post(&self, path: &str, object: &Value) -> Result<Reply> {
        self.send("POST", path, "application/json", object)
    }
}
