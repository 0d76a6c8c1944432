//! Handlers that block their threads, and a log that nobody reads.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::http::{Connection, get, post_head};
use crate::support::process::{Server, eventually, order};
use crate::support::{assert_contains, creation};

fn lines_with(server: &Server, text: &str) -> usize {
    server.log_text().matches(text).count()
}

/// Starts a call that blocks its thread until the file `unblock` exists.
fn block(server: &Server) -> Connection {
    // On a connection that is in use, the thread that waits on the sockets is the one to block.
    let mut connection = server.connect();
    connection
        .post("/obey", &order(""))
        .unwrap()
        .assert_allowed();
    let (before, review) = (lines_with(server, "told to block"), order("block"));
    connection
        .send(&(post_head("/obey", review.len()) + &review))
        .unwrap();
    eventually("the handler to block", || {
        (lines_with(server, "told to block") > before).then_some(())
    });
    connection
}

#[test]
fn other_calls_go_on_while_handlers_block() {
    for threads in ["--threads=1", "--threads=2"] {
        let server = Server::start(&[threads]);
        let mut kept_alive = server.connect();
        let mut blocked = Vec::new();
        for _ in 0..8 {
            blocked.push(block(&server));
            kept_alive
                .post("/obey", &order("label"))
                .unwrap()
                .assert_allowed();
        }
        server
            .post("/obey?timeout=100ms", &order("hang"))
            .assert_refused(500, "did not finish");
        server.logged("move blocking work");

        fs::write(server.folder().join("unblock"), "").unwrap();
        for connection in &mut blocked {
            connection.response().unwrap().assert_allowed();
        }
    }
}

#[test]
fn spare_threads_go_back_to_rest_and_serve_again() {
    let server = Server::start(&["--threads=1"]);
    let unblock = server.folder().join("unblock");
    let mut blocked = block(&server);
    server.post("/obey", &order("")).assert_allowed();
    fs::write(&unblock, "").unwrap();
    blocked.response().unwrap().assert_allowed();
    server.logged("spare threads are idle again");

    fs::remove_file(&unblock).unwrap();
    let _blocked = block(&server);
    server.post("/obey", &order("")).assert_allowed();
}

#[test]
fn probes_answer_while_every_thread_is_blocked_and_liveness_fails_in_the_end() {
    let server = Server::start(&["--threads=1"]);
    let _blocked: Vec<_> = (0..9).map(|_| block(&server)).collect();
    assert_eq!(get(server.address("probes"), "/healthz").status, 200);
    assert_eq!(server.readiness().status, 200);
    assert_contains(
        &server.metrics(),
        r#"requests_in_flight{webhook="/obey"} 9"#,
    );
    let health = || get(server.address("probes"), "/healthz");
    let failure = eventually("liveness to fail", || {
        Some(health()).filter(|it| it.status != 200)
    });
    assert_contains(&failure.body, "every thread is blocked");
    assert_contains(&server.readiness().body, "every thread is blocked");
    fs::write(server.folder().join("unblock"), "").unwrap();
    eventually("it to pass again", || {
        (health().status == 200).then_some(())
    });
}

#[test]
fn a_stalled_reader_of_the_log_holds_up_neither_calls_nor_the_exit() {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut server = Server::launch(|command, folder, authority| {
        authority.issue().mount(folder);
        command
            .arg("--webhook-cert-path")
            .arg(folder)
            .stderr(writer);
    });
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let mut log = fs::File::create(server.folder().join("log")).unwrap();
    for line in lines.by_ref().take_while(|line| !line.contains("started")) {
        writeln!(log, "{line}").unwrap();
    }
    server.wait_until_ready();

    let metadata = json!({"annotations": {"do": "fail"}});
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": "x".repeat(200_000)});
    let (review, mut connection) = (creation(object).to_string(), server.connect());
    for _ in 0..30 {
        let response = connection.post("/obey", &review).unwrap();
        response.assert_refused(500, "cannot use");
    }
    let metrics = server.metrics();
    let dropped = (metrics.lines())
        .find_map(|line| line.strip_prefix("kb_webhook_log_lines_unwritten_total "));
    // 21 of these lines fill the 4 MiB that may wait.
    assert!(dropped.unwrap().parse::<u32>().unwrap() >= 9, "{metrics}");
    server.stop();
}
