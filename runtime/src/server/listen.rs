//! Opening ports and taking connections.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};

const BACKLOG: i32 = 1024;

/// A place to listen as kubebuilder writes it: `:8081`, `127.0.0.1:8081`, or `0` for nowhere.
#[derive(Clone)]
pub(crate) enum BindAddress {
    Nowhere,
    /// With no host, on all addresses.
    At {
        host: Option<IpAddr>,
        port: u16,
    },
}

impl FromStr for BindAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = if text == "0" {
            Some(Self::Nowhere)
        } else if let Some(port) = text.strip_prefix(':') {
            port.parse().ok().map(|port| Self::At { host: None, port })
        } else {
            let resolved = text
                .to_socket_addrs()
                .ok()
                .and_then(|mut addresses| addresses.next());
            resolved.map(|address| Self::At {
                host: Some(address.ip()),
                port: address.port(),
            })
        };
        address.ok_or("expected :PORT, HOST:PORT or 0")
    }
}

/// Listens on `host`, or with none on every address. `purpose` is for the log.
pub(crate) fn bind(host: Option<IpAddr>, port: u16, purpose: &str) -> anyhow::Result<TcpListener> {
    let listener = match host {
        Some(host) => open(host, port),
        // One IPv6 socket takes both families, on nodes that have IPv6.
        None => open(Ipv6Addr::UNSPECIFIED.into(), port).or_else(|error| match error.kind() {
            io::ErrorKind::AddrInUse => Err(error),
            _ => open(Ipv4Addr::UNSPECIFIED.into(), port),
        }),
    };
    let listener =
        listener.with_context(|| format!("cannot listen for {purpose} on port {port}"))?;
    tracing::info!(purpose, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

fn open(host: IpAddr, port: u16) -> io::Result<TcpListener> {
    let address = SocketAddr::new(host, port);
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// The next connection. Errors, such as running out of file descriptors, are waited out.
pub(super) async fn next_connection(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                // This fails only if the peer has gone, which the first read will show.
                _ = stream.set_nodelay(true);
                return (stream, peer);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
