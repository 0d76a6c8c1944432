//! Which cluster the client reaches, and by what way.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use serde_json::{Value, json};

use crate::support::http::Response;
use crate::support::process::Server;
use crate::support::{assert_contains, creation, pod};

/// Stands in for an API server or a proxy, and answers everything with 404.
struct Peer {
    url: String,
    request_lines: mpsc::Receiver<String>,
}

impl Peer {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, request_lines) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let mut head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(head.remove(0)).unwrap();
                let body = r#"{"status":"Failure","reason":"NotFound","code":404}"#;
                _ = write!(
                    stream,
                    "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n{body}"
                );
            }
        });
        Self { url, request_lines }
    }

    fn requests(&self) -> String {
        self.request_lines.try_iter().collect()
    }
}

/// Calls a handler that uses the client, with `KUBECONFIG` naming a file that has `cluster`.
fn read_settings(cluster: Value, flags: &[&str], variables: &[(&str, &str)]) -> Response {
    let server = Server::launch(|command, folder, authority| {
        let kubeconfig = json!({
            "current-context": "mine",
            "contexts": [{"name": "mine", "context": {"cluster": "mine", "user": "me"}}],
            "clusters": [{"name": "mine", "cluster": cluster}],
            "users": [{"name": "me", "user": {}}],
        });
        fs::write(folder.join("config"), kubeconfig.to_string()).unwrap();
        fs::create_dir(folder.join(".kube")).unwrap();
        fs::copy(folder.join("config"), folder.join(".kube/config")).unwrap();
        authority.issue().mount(folder);
        command.arg("--webhook-cert-path").arg(folder).args(flags);
        command
            .env("KUBECONFIG", "config")
            .envs(variables.iter().copied());
    });
    server.wait_until_ready();
    server.post("/settings", &creation(pod(json!({}))).to_string())
}

#[test]
fn outside_a_pod_a_cluster_is_reached_only_when_asked_for() {
    let api = Peer::start();
    let cluster = || json!({"server": api.url});
    let at_home = [("KUBECONFIG", ""), ("HOME", ".")];
    read_settings(cluster(), &[], &at_home).assert_refused(500, "only if you name one");
    read_settings(cluster(), &["--context=other"], &[]).assert_refused(500, "other");
    assert_eq!(api.requests(), "");

    for flags in [&["--context=mine"][..], &["--kubeconfig=config"], &[]] {
        read_settings(cluster(), flags, &[]).assert_allowed();
        assert_contains(&api.requests(), "/shop/configmaps/settings");
    }
}

#[test]
fn a_proxy_is_used_except_for_loopback_and_no_proxy() {
    let (api, proxy, flags) = (Peer::start(), Peer::start(), ["--context=mine"]);
    let variable = [("HTTPS_PROXY", proxy.url.as_str())];
    let with_proxy = || json!({"server": api.url, "proxy-url": proxy.url});

    read_settings(json!({"server": api.url}), &flags, &variable).assert_allowed();
    read_settings(with_proxy(), &flags, &[("NO_PROXY", "127.0.0.0/8")]).assert_allowed();
    assert_eq!(proxy.requests(), "");

    read_settings(with_proxy(), &flags, &[]);
    assert_contains(&proxy.requests(), "CONNECT 127.0.0.1:");
    read_settings(
        json!({"server": "http://cluster.invalid:80"}),
        &flags,
        &variable,
    );
    assert_contains(&proxy.requests(), "CONNECT cluster.invalid:80");
}
