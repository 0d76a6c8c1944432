//! A blocking HTTP/1.1 client that lets a test send exactly the bytes that it wants to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde_json::Value;

use super::process::PATIENCE;

pub struct Connection<S = StreamOwned<ClientConnection, TcpStream>>(BufReader<S>);

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

pub fn tcp(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    Ok(stream)
}

pub fn get(address: SocketAddr, path: &str) -> Response {
    let mut connection = Connection(BufReader::new(tcp(address).unwrap()));
    connection
        .send(&format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
        .unwrap();
    connection.response().unwrap()
}

/// The start of a POST whose body will be `length` bytes.
pub fn post_head(target: &str, length: usize) -> String {
    format!(
        "POST {target} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
}

impl Connection {
    pub fn open(address: SocketAddr, client: Arc<ClientConfig>) -> io::Result<Self> {
        let mut tls = ClientConnection::new(client, "localhost".try_into().unwrap()).unwrap();
        let mut stream = tcp(address)?;
        tls.complete_io(&mut stream)?;
        Ok(Self(BufReader::new(StreamOwned::new(tls, stream))))
    }

    pub fn tls(&self) -> &ClientConnection {
        &self.0.get_ref().conn
    }
}

impl<S: Read + Write> Connection<S> {
    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(text.as_bytes())?;
        self.0.get_mut().flush()
    }

    pub fn post(&mut self, target: &str, body: &str) -> io::Result<Response> {
        self.send(&(post_head(target, body.len()) + body))?;
        self.response()
    }

    pub fn response(&mut self) -> io::Result<Response> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let head = head.to_lowercase();
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = String::new();
        self.0
            .by_ref()
            .take(length.map_or(0, |length| length.parse().unwrap()))
            .read_to_string(&mut body)?;
        Ok(Response {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head,
            body,
        })
    }
}

impl Response {
    pub fn json(&self) -> Value {
        self.body.parse().unwrap()
    }

    pub fn asks_to_close(&self) -> bool {
        self.head.contains("connection: close")
    }

    #[track_caller]
    pub fn assert_allowed(&self) {
        assert!(
            self.status == 200 && self.json()["response"]["allowed"] == true,
            "{self:?}"
        );
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, reason: &str) {
        assert!(
            self.status == status && self.body.contains(reason),
            "{self:?}"
        );
    }
}
