//! The webhook port: TLS and HTTP/1.1, which is all that the API server speaks to a Service.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::connections::{Activity, Connections};
use super::endpoints::Endpoints;
use super::listen::next_connection;
use crate::memory::KIB;

/// The size of each connection's buffers, and so the limit on a request's headers.
pub(super) const BUFFER_SIZE: usize = 32 * KIB;
/// How long a closing connection goes on reading, so that its last reply is not lost to a reset.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn accept(
    listener: TcpListener,
    acceptor: TlsAcceptor,
    endpoints: Arc<Endpoints>,
    connections: Arc<Connections>,
) {
    loop {
        let (stream, peer) = next_connection(&listener).await;
        connections.spawn(|activity| {
            serve(
                stream,
                peer,
                acceptor.clone(),
                Arc::clone(&endpoints),
                Arc::clone(&connections),
                activity,
            )
        });
    }
}

async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    acceptor: TlsAcceptor,
    endpoints: Arc<Endpoints>,
    connections: Arc<Connections>,
    activity: Arc<Activity>,
) {
    // By itself rustls reads 4 KiB at a time, which is three system calls for a typical review.
    let mut stream = match acceptor
        .accept(BufReader::with_capacity(BUFFER_SIZE, stream))
        .await
    {
        Ok(stream) => stream,
        Err(error) => return log_failed_handshake(peer, &error),
    };
    let service = service_fn(|request| async {
        let mut response = endpoints.respond(request, &activity).await;
        if connections.is_draining() {
            response
                .headers_mut()
                .insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    http.max_buf_size(BUFFER_SIZE).auto_date_header(false);
    if let Err(error) = http
        .serve_connection(TokioIo::new(&mut stream), service)
        .await
    {
        tracing::debug!(%peer, %error, "a connection ended badly");
    }
    _ = stream.shutdown().await;
    _ = tokio::time::timeout(
        LINGER,
        tokio::io::copy(stream.get_mut().0, &mut tokio::io::sink()),
    )
    .await;
}

/// Port scans and TCP probes are noise, but a failure of trust is why a webhook is down.
fn log_failed_handshake(peer: SocketAddr, error: &io::Error) {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        None | Some(rustls::Error::InvalidMessage(_)) => {
            tracing::debug!(%peer, %error, "a peer left without a TLS handshake");
        }
        Some(_) => tracing::warn!(%peer, %error, "a TLS handshake failed"),
    }
}
