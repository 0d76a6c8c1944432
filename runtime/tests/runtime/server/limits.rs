use serde_json::json;

use crate::support::http::post_head;
use crate::support::process::{Server, order};
use crate::support::{creation, pod};

const MIB: usize = 1 << 20;

pub fn secret_of(size: usize) -> String {
    let review = creation(json!({"apiVersion": "v1", "kind": "Secret", "data": {"k": "HERE"}}));
    review.to_string().replace("HERE", &"AAAA".repeat(size / 4))
}

#[test]
fn whatever_the_api_server_can_send_fits_and_more_is_refused() {
    let server = Server::start(&[]);
    server
        .post("/secret", &secret_of(13 * MIB / 2))
        .assert_allowed();
    server
        .post("/secret", &secret_of(20 * MIB))
        .assert_refused(413, "larger than the limit of 16 MiB");

    let mut announced = server.connect();
    announced.send(&post_head("/secret", 1 << 40)).unwrap();
    announced
        .response()
        .unwrap()
        .assert_refused(413, "larger than the limit");

    let mut chunked = server.connect();
    chunked
        .send("POST /secret HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
        .unwrap();
    chunked
        .send(&format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB)).repeat(17))
        .unwrap();
    chunked
        .response()
        .unwrap()
        .assert_refused(413, "larger than the limit");
}

#[test]
fn long_headers_are_refused() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    connection
        .send(&format!(
            "POST /obey HTTP/1.1\r\nPadding: {}\r\n\r\n",
            "x".repeat(100_000)
        ))
        .unwrap();
    assert_eq!(connection.response().unwrap().status, 431);
}

#[test]
fn memory_stays_bounded_whatever_is_sent() {
    let server = Server::start(&["--memory-limit-mib=512"]);

    // Three bytes of this become more than a kilobyte of Container.
    let swelling = creation(pod(json!({"containers": "HERE"}))).to_string();
    let swelling = swelling.replace("\"HERE\"", &format!("[{}{{}}]", "{},".repeat(MIB)));
    server
        .post("/settings", &swelling)
        .assert_refused(500, "too large for the memory left");

    let most_of_a_body = post_head("/secret", 16 * MIB) + &" ".repeat(15 * MIB);
    let mut stalled: Vec<_> = (0..8).map(|_| server.connect()).collect();
    for connection in &mut stalled {
        connection.send(&most_of_a_body).unwrap();
    }
    server.post("/obey", &order("")).assert_allowed();
    let replies: Vec<_> = stalled
        .iter_mut()
        .map(|connection| connection.response().unwrap())
        .collect();
    let turned_away = replies.iter().find(|reply| reply.status != 408).unwrap();
    turned_away.assert_refused(503, "too many large requests at once");
    assert!(turned_away.head.contains("retry-after: 1"));

    server.post("/secret", &secret_of(6 * MIB)).assert_allowed();
    #[cfg(target_os = "linux")]
    assert!(server.peak_memory() < 384, "{} MiB", server.peak_memory());
}

/// A review for `/obey` whose object takes about 700 bytes for each of `items` once decoded.
fn order_of(action: &str, items: usize) -> String {
    let metadata = json!({"annotations": {"do": action}});
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "items": vec![json!({"a": 1}); items]});
    creation(object).to_string()
}

#[test]
fn a_call_that_others_leave_no_memory_for_is_told_to_retry() {
    // This leaves 16 MiB for decoded objects.
    let server = Server::start(&["--memory-limit-mib=64"]);
    let (review, mut waiting) = (order_of("wait", 15_000), server.connect());
    waiting
        .send(&(post_head("/obey", review.len()) + &review))
        .unwrap();
    server.logged("told to wait");

    let turned_away = server.post("/obey", &order_of("", 15_000));
    turned_away.assert_refused(503, "too many large requests at once");
    assert!(turned_away.head.contains("retry-after: 1"));
    server.post("/obey", &order("")).assert_allowed();

    std::fs::write(server.folder().join("unblock"), "").unwrap();
    waiting.response().unwrap().assert_allowed();
    server.post("/obey", &order_of("", 15_000)).assert_allowed();
}

#[test]
fn what_can_never_fit_under_the_memory_limit_is_not_retried() {
    let (small, large) = (
        Server::start(&["--memory-limit-mib=64"]),
        Server::start(&["--memory-limit-mib=256"]),
    );
    let (swelling, long) = (order_of("", 40_000), secret_of(7 * MIB));
    small
        .post("/obey", &swelling)
        .assert_refused(500, "raise the server's memory limit");
    small
        .post("/secret", &long)
        .assert_refused(413, "larger than the limit of 6 MiB");
    large.post("/obey", &swelling).assert_allowed();
    large.post("/secret", &long).assert_allowed();
}

#[test]
fn the_limit_on_connections_can_be_set() {
    let server = Server::start(&["--max-connections=1"]);
    let mut first = server.connect();
    first.post("/obey", &order("")).unwrap().assert_allowed();
    server.post("/obey", &order("")).assert_allowed();
    assert!(first.post("/obey", &order("")).is_err());
}
