//! Turning self-managed certificates on.

use crate::support::assert_contains;
use crate::support::process::Server;

const ENVIRONMENT: [(&str, &str); 3] = [
    ("KB_CERT_SECRET", "certs"),
    ("KB_SERVICE", "hooks"),
    ("POD_NAMESPACE", "system"),
];

#[test]
fn without_a_cluster_it_stays_up_unready_and_says_why() {
    let server = Server::launch(|command, _, _| _ = command.envs(ENVIRONMENT));
    server.logged("cannot read the Secret certs");
    let readiness = server.readiness();
    assert_eq!(readiness.status, 503);
    assert_contains(&readiness.body, "no certificate yet");
}

#[test]
fn certificate_files_win_over_the_secret() {
    let server = Server::launch(|command, folder, authority| {
        authority.issue().mount(folder);
        command
            .envs(ENVIRONMENT)
            .arg("--webhook-cert-path")
            .arg(folder);
    });
    server.wait_until_ready();
    assert!(!server.log_text().contains("Secret"));
}

#[test]
fn unusable_settings_stop_the_server() {
    for (variable, value, reason) in [
        ("KB_SERVICE", "", "--cert-secret needs --service"),
        ("POD_NAMESPACE", "", "--cert-secret needs --namespace"),
        ("KB_CERT_LIFETIME", "1s", "at least 3s"),
        ("KB_CA_LIFETIME", "24h", "at least twice --cert-lifetime"),
    ] {
        let mut server =
            Server::launch(|command, _, _| _ = command.envs(ENVIRONMENT).env(variable, value));
        assert!(!server.exit_status().success());
        server.logged(reason);
    }
}
