//! Steady calls see no failure through renewals, misbehaving peers and a shutdown.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use rustls::ClientConfig;

use super::certificates::renew;
use super::limits::secret_of;
use crate::support::http::{Connection, post_head, tcp};
use crate::support::process::{PATIENCE, Server, eventually, order};

const CALLERS: usize = 8;
const CALLS_PER_CONNECTION: usize = 25;

/// An API server's view of one replica.
struct Endpoint {
    address: SocketAddr,
    client: Arc<ClientConfig>,
    /// Whether the Service still lists it. Open connections stay in use after that.
    listed: AtomicBool,
    answered: AtomicUsize,
}

impl Endpoint {
    fn call_until_unlisted(&self) {
        let (start, review) = (Instant::now(), order("label"));
        while self.listed.load(SeqCst) && start.elapsed() < PATIENCE {
            let mut connection = Connection::open(self.address, self.client.clone()).unwrap();
            for _ in 0..CALLS_PER_CONNECTION {
                let response = connection.post("/obey?timeout=30s", &review).unwrap();
                response.assert_allowed();
                assert!(response.json()["response"]["patch"].is_string());
                self.answered.fetch_add(1, SeqCst);
                if response.asks_to_close() {
                    break;
                }
                thread::sleep(Duration::from_millis(2));
            }
        }
    }

    fn wait_for_more_calls(&self) {
        let target = self.answered.load(SeqCst) + 100;
        eventually("more calls", || {
            (self.answered.load(SeqCst) >= target).then_some(())
        });
    }
}

#[test]
fn no_call_fails() {
    let mut server = Server::start(&["--shutdown-delay=5s"]);
    let endpoint = Endpoint {
        address: server.address("webhooks"),
        client: server.authority.client(None),
        listed: AtomicBool::new(true),
        answered: AtomicUsize::new(0),
    };
    let oversized = secret_of(17 << 20);
    let mut stalled = Vec::new();

    thread::scope(|scope| {
        for _ in 0..CALLERS {
            scope.spawn(|| endpoint.call_until_unlisted());
        }
        for _ in 0..3 {
            server
                .post("/secret", "{\"request\": [")
                .assert_refused(400, "not an AdmissionReview");
            server
                .post("/secret", &oversized)
                .assert_refused(413, "larger than the limit");
            let mut half_sent = server.connect();
            half_sent.send(&(post_head("/secret", 100) + "{")).unwrap();
            stalled.push((half_sent, tcp(endpoint.address).unwrap()));
            renew(&server);
            endpoint.wait_for_more_calls();
        }
        assert!(
            server
                .metrics()
                .contains(r#"{webhook="/obey",outcome="failed"} 0"#)
        );

        server.signal("TERM");
        eventually("unreadiness", || {
            (server.readiness().status == 503).then_some(())
        });
        endpoint.wait_for_more_calls();
        endpoint.listed.store(false, SeqCst);
    });
    assert!(server.exit_status().success());
}
