use std::fs;
use std::process::Command;

use crate::support::assert_contains;
use crate::support::certificates::{Authority, Pair};
use crate::support::http::{Connection, get};
use crate::support::process::{Server, eventually, order};

fn serves(server: &Server, pair: &Pair) -> bool {
    server.connect().tls().peer_certificates().unwrap()[0] == pair.der()
}

pub fn renew(server: &Server) -> Pair {
    let pair = server.authority.issue();
    pair.mount(&server.folder());
    eventually("the new certificate", || {
        serves(server, &pair).then_some(())
    });
    pair
}

fn without_certificate() -> Server {
    Server::launch(|command, folder, _| _ = command.arg("--webhook-cert-path").arg(folder))
}

#[test]
fn each_good_pair_is_picked_up_and_the_last_is_kept_through_bad_ones() {
    let server = Server::start(&[]);
    renew(&server);
    let good = renew(&server);

    let bad = [
        (
            Pair {
                certificate: "junk".into(),
                ..good.clone()
            },
            "found no certificate",
        ),
        (
            Pair {
                key: "junk".into(),
                ..server.authority.issue()
            },
            "found no unencrypted private key",
        ),
        (
            Pair {
                key: good.key.clone(),
                ..server.authority.issue()
            },
            "the key does not match the certificate",
        ),
        (
            server.authority.issue_until(2001),
            "the certificate expired at 2001",
        ),
    ];
    for (pair, reason) in bad {
        pair.mount(&server.folder());
        assert_eq!(
            server.logged(reason)["message"],
            "keeping the last good certificate"
        );
        assert!(serves(&server, &good));
    }
    fs::remove_file(server.folder().join("tls.crt")).unwrap();
    server.logged("cannot read tls.crt");
    assert!(serves(&server, &good));
    assert_eq!(server.readiness().status, 200);
    renew(&server);
}

#[test]
fn it_is_not_ready_until_a_handshake_would_succeed() {
    let server = without_certificate();
    assert!(server.metrics().contains("\nkb_webhook_ready 0\n"));
    server.logged("started");
    server.readiness().assert_refused(503, "no certificate yet");
    assert_eq!(get(server.address("probes"), "/healthz").status, 200);
    server.authority.issue().mount(&server.folder());
    server.wait_until_ready();
    server.post("/obey", &order("")).assert_allowed();
}

#[test]
fn keys_are_read_in_each_usual_form() {
    let forms = [
        ("genrsa -traditional 2048", "BEGIN RSA PRIVATE KEY"),
        ("genrsa 2048", "BEGIN PRIVATE KEY"),
        ("ecparam -genkey -name prime256v1", "BEGIN EC PARAMETERS"),
        (
            "ecparam -genkey -name secp384r1 -noout",
            "BEGIN EC PRIVATE KEY",
        ),
        ("genpkey -algorithm ed25519", "BEGIN PRIVATE KEY"),
    ];
    let server = without_certificate();
    let openssl = |arguments: &str| {
        let output = Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(server.folder())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for (served, (generate, label)) in forms.into_iter().enumerate() {
        let key = openssl(generate);
        assert_contains(&key, label);
        fs::write(server.folder().join("key"), &key).unwrap();
        let leaf = openssl("req -x509 -key key -subj /CN=localhost");
        let certificate =
            format!("A comment\n{leaf}{}", server.authority.pem()).replace('\n', "\r\n");
        Pair { certificate, key }.mount(&server.folder());
        eventually(generate, || {
            (server
                .log_text()
                .matches("serving a new certificate")
                .count()
                > served)
                .then_some(())
        });
    }
}

#[test]
fn a_client_ca_keeps_out_other_clients() {
    let clients = Authority::new("clients");
    let ca_file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&ca_file, clients.pem()).unwrap();
    let server = Server::start(&["--webhook-client-ca", ca_file.path().to_str().unwrap()]);
    let post_as = |identity: Option<Pair>| {
        Connection::open(
            server.address("webhooks"),
            server.authority.client(identity.as_ref()),
        )?
        .post("/obey", &order(""))
    };
    post_as(Some(clients.issue())).unwrap().assert_allowed();
    assert!(post_as(None).is_err());
    server.logged("peer sent no certificates");
    assert!(post_as(Some(server.authority.issue())).is_err());
    server.logged("UnknownIssuer");
}

#[test]
fn a_throw_away_certificate_is_for_loopback_only() {
    let server = Server::launch(|command, _, _| _ = command.arg("--health-probe-bind-address=:0"));
    server.wait_until_ready();
    server.logged("throw-away");
    assert!(server.address("probes").ip().is_loopback());

    let mut exposed =
        Server::launch(|command, _, _| _ = command.arg("--webhook-bind-address=0.0.0.0"));
    assert_eq!(exposed.exit_status().code(), Some(1));
    exposed.logged("a throw-away certificate is served on loopback only");
}
