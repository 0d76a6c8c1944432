use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};

use crate::support::certificates::Authority;
use crate::support::http::{Connection, get, post_head, tcp};
use crate::support::process::{Server, order};

#[test]
fn keep_alive_connections_speak_http_1_beside_a_silent_peer() {
    let server = Server::start(&[]);
    let _silent = tcp(server.address("webhooks")).unwrap();
    let mut connections: Vec<_> = (0..50).map(|_| server.connect()).collect();
    assert_eq!(connections[0].tls().alpn_protocol(), Some(&b"http/1.1"[..]));
    for _ in 0..2 {
        for connection in &mut connections {
            connection
                .post("/obey?timeout=10s", &order(""))
                .unwrap()
                .assert_allowed();
        }
    }
}

#[test]
fn an_address_without_a_host_takes_both_ip_families() {
    let server = Server::start(&["--metrics-bind-address=:0"]);
    let port = server.address("metrics").port();
    let loopbacks: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    for host in loopbacks
        .into_iter()
        .filter(|&host| TcpListener::bind((host, 0)).is_ok())
    {
        assert_eq!(get((host, port).into(), "/metrics").status, 200);
    }
}

#[test]
fn handshake_noise_is_quiet_and_a_failure_of_trust_is_not() {
    let server = Server::start(&["--log-level=debug"]);
    let address = server.address("webhooks");
    drop(tcp(address).unwrap());
    tcp(address)
        .unwrap()
        .write_all(b"GET / HTTP/1.1\r\n\r\n")
        .unwrap();
    assert!(Connection::open(address, Authority::new("another").client(None)).is_err());
    assert_eq!(server.logged("handshake eof")["level"], "DEBUG");
    assert_eq!(server.logged("InvalidContentType")["level"], "DEBUG");
    assert_eq!(server.logged("UnknownCA")["level"], "WARN");
}

#[test]
fn a_slow_call_ends_at_its_deadline_and_holds_up_no_other() {
    let server = Server::start(&[]);
    let (mut slow, review) = (server.connect(), order("hang"));
    slow.send(&(post_head("/obey?timeout=1s", review.len()) + &review))
        .unwrap();
    server.post("/obey", &order("")).assert_allowed();
    slow.response()
        .unwrap()
        .assert_refused(500, "did not finish within the timeout of 1s");
    slow.post("/obey", &order("")).unwrap().assert_allowed();
}

#[test]
fn stalled_peers_are_dropped() {
    let server = Server::start(&[]);
    let mut silent = tcp(server.address("webhooks")).unwrap();
    let mut half_a_body = server.connect();
    half_a_body.send(&(post_head("/obey", 100) + "{")).unwrap();
    half_a_body
        .response()
        .unwrap()
        .assert_refused(408, "the body did not arrive in time");
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn idle_peers_cannot_use_up_the_connections() {
    let server = Server::start(&[]);
    // The probe port's limit is the one that fits within the usual limit on open files.
    let probes = server.address("probes");
    let mut idle: Vec<_> = (0..100).map(|_| tcp(probes).unwrap()).collect();
    assert_eq!(server.readiness().status, 200);
    let mut newest = idle.pop().unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    // Had the oldest been closed only for its silence, this would have gone with it.
    newest.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    assert!(
        std::io::read_to_string(newest)
            .unwrap()
            .starts_with("HTTP/1.1 200")
    );
}

#[test]
fn other_paths_and_methods_are_refused() {
    let server = Server::start(&[]);
    server
        .post("/nowhere", &order(""))
        .assert_refused(404, "no webhook has the path /nowhere");
    let mut connection = server.connect();
    connection
        .send("GET /obey HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    connection
        .response()
        .unwrap()
        .assert_refused(405, "only POST");
}
