use std::fs;

use serde_json::json;

use crate::support::http::{Connection, post_head};
use crate::support::process::{Server, eventually, order};
use crate::support::{assert_contains, creation, pod};

fn start_call(server: &Server, action: &str) -> Connection {
    let (mut connection, review) = (server.connect(), order(action));
    connection
        .send(&(post_head("/obey", review.len()) + &review))
        .unwrap();
    eventually("the call to start", || {
        server
            .metrics()
            .contains("in_flight{webhook=\"/obey\"} 1")
            .then_some(())
    });
    connection
}

#[test]
fn after_sigterm_it_is_unready_but_serves_and_asks_clients_to_close() {
    let mut server = Server::start(&["--shutdown-delay=10m"]);
    let mut kept_alive = server.connect();
    assert!(
        !kept_alive
            .post("/obey", &order(""))
            .unwrap()
            .asks_to_close()
    );

    server.signal("TERM");
    server.logged("shutting down");
    server.readiness().assert_refused(503, "shutting down");
    for mut connection in [kept_alive, server.connect()] {
        let response = connection.post("/obey", &order("")).unwrap();
        response.assert_allowed();
        assert!(response.asks_to_close());
    }

    server.signal("TERM");
    assert!(server.exit_status().success());
    server.logged("second signal");
}

#[test]
fn a_call_in_flight_is_answered_before_it_exits() {
    for (signal, delay) in [
        ("TERM", "--shutdown-delay=0s"),
        ("INT", "--shutdown-delay=10m"),
    ] {
        let mut server = Server::start(&[delay]);
        let _idle = server.connect();
        let mut slow = start_call(&server, "dawdle");
        server.signal(signal);
        slow.response().unwrap().assert_allowed();
        assert!(server.exit_status().success());
    }
}

#[test]
fn a_caller_that_hangs_up_is_no_longer_in_flight() {
    let server = Server::start(&[]);
    drop(start_call(&server, "hang"));
    eventually("the call to end", || {
        server
            .metrics()
            .contains("in_flight{webhook=\"/obey\"} 0")
            .then_some(())
    });
}

#[test]
fn the_state_can_hold_readiness_back() {
    let server =
        Server::launch(|command, folder, _| _ = command.env("WARM_WHEN", folder.join("warm")));
    server.logged("started");
    server.readiness().assert_refused(503, "warming a cache");
    fs::write(server.folder().join("warm"), "").unwrap();
    server.wait_until_ready();
}

#[test]
fn a_missing_cluster_matters_only_to_a_handler_that_uses_the_client() {
    let server = Server::start(&[]);
    server
        .post("/settings", &creation(pod(json!({}))).to_string())
        .assert_refused(500, "no-kubeconfig");
    server.post("/obey", &order("")).assert_allowed();
}

#[test]
fn a_port_in_use_is_reported() {
    let first = Server::start(&[]);
    let port = format!("--webhook-port={}", first.address("webhooks").port());
    let mut second = Server::launch(|command, _, _| _ = command.arg(port));
    assert_eq!(second.exit_status().code(), Some(1));
    second.logged("cannot listen for webhooks on port");
}

#[test]
fn bad_flags_are_refused_with_the_form_wanted() {
    for (flag, reason) in [
        ("--metrics-bind-address=8080", ":PORT"),
        ("--shutdown-delay=-1s", "such as 5s"),
    ] {
        let mut server = Server::launch(|command, _, _| _ = command.arg(flag));
        assert_eq!(server.exit_status().code(), Some(2));
        assert_contains(&server.log_text(), reason);
    }
}
