//! One keep-alive HTTP/1.1 connection over TLS, as the API server has to a Service.
//!
//! It sends prepared bytes, so that one core can keep the fastest server busy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustls::{ClientConfig, ClientConnection, StreamOwned};

pub struct Connection {
    stream: BufReader<StreamOwned<ClientConnection, TcpStream>>,
    line: String,
    body: Vec<u8>,
}

/// The bytes of a whole request.
pub fn request(path: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "POST {path}?timeout=10s HTTP/1.1\r\nHost: localhost\r\nUser-Agent: kube-apiserver-admission\r\n\
         Content-Length: {}\r\nAccept: application/json, */*\r\nContent-Type: application/json\r\n\
         Accept-Encoding: gzip\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

impl Connection {
    pub fn open(address: SocketAddr, client: Arc<ClientConfig>) -> Result<Self> {
        Self::open_to("localhost", address, client)
    }

    /// `host` is the name in the server's certificate.
    pub fn open_to(
        host: &'static str,
        address: SocketAddr,
        client: Arc<ClientConfig>,
    ) -> Result<Self> {
        let mut tcp = TcpStream::connect(address)?;
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(Duration::from_secs(60)))?;
        let mut tls = ClientConnection::new(client, host.try_into()?)?;
        tls.complete_io(&mut tcp)?;
        Ok(Self {
            stream: BufReader::new(StreamOwned::new(tls, tcp)),
            line: String::new(),
            body: Vec::new(),
        })
    }

    /// Sends a [`request`] and returns the body of its reply, which must be a success.
    pub fn call(&mut self, request: &[u8]) -> Result<&[u8]> {
        let (succeeded, body) = self.exchange(request)?;
        ensure!(
            succeeded,
            "a call failed: {}",
            String::from_utf8_lossy(body)
        );
        Ok(body)
    }

    /// Sends a request, and returns whether it succeeded and the body of its reply.
    pub fn exchange(&mut self, request: &[u8]) -> Result<(bool, &[u8])> {
        self.stream.get_mut().write_all(request)?;
        self.stream.get_mut().flush()?;
        let succeeded = self.read_line()?.starts_with("http/1.1 20");
        let mut length = None;
        while !self.read_line()?.is_empty() {
            if let Some(value) = self.line.strip_prefix("content-length:") {
                length = Some(value.trim().parse()?);
            }
        }
        self.body.clear();
        match length {
            Some(length) => self.read_body(length)?,
            None => self.read_chunks()?,
        }
        Ok((succeeded, &self.body))
    }

    fn read_chunks(&mut self) -> Result<()> {
        loop {
            let length = u64::from_str_radix(self.read_line()?, 16)?;
            self.read_body(length)?;
            self.read_line()?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    fn read_body(&mut self, length: u64) -> Result<()> {
        self.stream
            .by_ref()
            .take(length)
            .read_to_end(&mut self.body)?;
        Ok(())
    }

    /// In lower case, without its ending.
    fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(
            self.stream.read_line(&mut self.line)? > 0,
            "the server closed the connection"
        );
        self.line.make_ascii_lowercase();
        Ok(self.line.trim_end())
    }
}
