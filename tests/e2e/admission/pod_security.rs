//! The `pod-security` example, judged by the Pods that Kubernetes tests its own standards with.

use serde_json::json;

use crate::support::{Project, assert_contains};

/// How the names of the failing Pods start, and the control that each must be denied for.
const CONTROLS: [(&str, &str); 17] = [
    ("allowprivilegeescalation", "Privilege Escalation"),
    ("apparmorprofile", "AppArmor"),
    ("capabilities_baseline", "Capabilities"),
    ("capabilities_restricted", "Capabilities"),
    ("hostnamespaces", "Host Namespaces"),
    ("hostpathvolumes", "HostPath Volumes"),
    ("hostports", "Host Ports"),
    ("hostprobes", "Host Probes / Lifecycle Hooks"),
    ("privileged", "Privileged Containers"),
    ("procmount", "/proc Mount Type"),
    ("restrictedvolumes", "Volume Types"),
    ("runasnonroot", "Running as Non-root"),
    ("runasuser", "Running as Non-root user"),
    ("seccompprofile", "Seccomp"),
    ("selinuxoptions", "SELinux"),
    ("sysctls", "Sysctls"),
    ("windowshostprocess", "HostProcess"),
];

#[test]
fn the_pod_security_example_agrees_with_kubernetes() {
    let project = Project::example("pod-security");
    assert_contains(&project.assert_clean(), " passed, 0 failed\n");

    let pods = shared!("pod-security");
    let mut cases = Vec::new();
    for level in ["baseline", "restricted"] {
        let mut add = |files: String, expect| {
            let (object, policy) = (pods.join(level).join(files), json!({"level": level}));
            cases.push(json!({"object": object, "policy": {"settings": policy}, "expect": expect}));
        };
        let webhook = "validate-workloads-security";
        add(
            "pass/*.yaml".into(),
            json!({"allowed": true, "called": webhook}),
        );
        let failing = std::fs::read_dir(pods.join(level).join("fail")).unwrap();
        let failing = Vec::from_iter(failing.map(|it| it.unwrap().file_name()));
        for (start, control) in CONTROLS {
            if (failing.iter()).any(|name| name.to_str().unwrap().starts_with(start)) {
                let expect = json!({"denied": {webhook: format!(": {control}: ")}});
                add(format!("fail/{start}*.yaml"), expect);
            }
        }
    }
    project.write("upstream.yaml", kb_rs::yaml::write_all(cases).unwrap());
    assert_contains(
        &project.ok("kb-rs test upstream.yaml"),
        ": 144 passed, 0 failed",
    );
}
