use crate::support::{Project, assert_contains};

#[test]
fn kubebuilders_spelling_works_unchanged() {
    let project = Project::empty("deployment-validating-webhook");
    project.ok("kb-rs init --repo deployment-validating-webhook --owner Acme --plugins go/v4");
    project.ok("kb-rs create webhook --group apps --version v1 --kind Deployment --programmatic-validation");
    let [webhook] = &project.webhooks()[..] else {
        panic!("expected one webhook")
    };
    assert_eq!(
        webhook["clientConfig"]["service"]["path"],
        "/validate-apps-v1-deployment"
    );
    assert_eq!(
        webhook["name"],
        "validate-apps-v1-deployment.deployment-validating-webhook.my.domain"
    );

    project.ok("kb-rs create api --group ship --version v1beta1 --kind Frigate --resource=true --controller=false --make=false");
    let said = project.ok("kb-rs create webhook --group cert-manager --version v1 --kind Issuer --defaulting=true --external-api-domain io --external-api-path github.com/x/y");
    assert_contains(&said, "/mutate-cert-manager-io-v1-issuer");
}

#[test]
fn a_folder_gives_a_valid_name_or_a_refusal() {
    for (folder, name) in [
        ("My_Hooks.v2", "my-hooks-v2"),
        ("Café crème", "cafe-creme"),
        (".hidden", "hidden"),
        ("no", "no"),
    ] {
        let project = Project::empty(folder);
        assert_contains(
            &project.ok("kb-rs init"),
            &format!("namespace {name}-system"),
        );
        assert_contains(&project.read("Cargo.toml"), &format!("name = \"{name}\""));
        project.ok("kb-rs generate --check");
    }
    for (folder, reason) in [
        ("2027", "starting with a letter"),
        ("___", "starting with a letter"),
        ("kube", "kube-system"),
        ("build", "cargo cannot"),
        (&"x".repeat(48), "at most 47"),
    ] {
        let project = Project::empty(folder);
        assert_contains(&project.refuses("kb-rs init", reason), "--project-name");
        project.ok("kb-rs init --project-name hooks");
    }
}

#[test]
fn other_files_are_kept_and_none_is_overwritten() {
    let project = Project::empty("hooks");
    project.write("notes.txt", "mine");
    for path in [
        "Makefile",
        "src/webhooks/mod.rs",
        "config/webhook/manifests.yaml",
        "kb-runtime/Cargo.toml",
    ] {
        project.write(path, "mine\n");
        project.refuses("kb-rs init", &format!("overwrite {path}"));
        std::fs::remove_file(project.root.join(path)).unwrap();
    }
    project.ok("kb-rs init");
    assert_eq!(project.read("notes.txt"), "mine");
}

#[test]
fn a_new_repository_keeps_its_readme_and_patterns() {
    let project = Project::empty("hooks");
    project.write("README.md", "# Mine\n");
    project.write(".gitignore", "/dist/\r\n*.log");
    project.ok("kb-rs init");
    project.ok("kb-rs update");
    project.ok("kb-rs edit --helm");
    assert_eq!(project.read("README.md"), "# Mine\n");
    assert_eq!(project.read(".gitignore"), "/target/\r\n/dist/\r\n*.log");
}

#[test]
fn repeating_changes_nothing_and_other_settings_are_refused() {
    let project = Project::init("hooks", "--helm");
    let before = project.tree();
    assert_contains(
        &project.ok("kb-rs init --domain example.com --helm"),
        "Nothing to change",
    );
    assert_eq!(project.tree(), before);
    project.refuses("kb-rs init --certs provided", "kb-rs edit");
}

#[test]
fn a_dry_run_lists_files_and_writes_none() {
    let project = Project::empty("hooks");
    assert_contains(
        &project.ok("kb-rs init deep/er --dry-run"),
        "create  src/main.rs",
    );
    assert!(project.tree().is_empty());
    project.ok("kb-rs init");
    let before = project.tree();
    assert_contains(
        &project.ok("kb-rs create webhook --kind Pod --dry-run"),
        "create  src/webhooks/mutate_core_v1_pod.rs",
    );
    assert_contains(
        &project.ok("kb-rs create api --group shop --kind Widget --dry-run"),
        "create  src/api/shop_my_domain_v1_widget.rs",
    );
    assert_eq!(project.tree(), before);
}

#[test]
fn bad_settings_are_refused() {
    let project = Project::empty("hooks");
    project.refuses("kb-rs init --webhook-port 8080", "must differ");
    project.refuses("kb-rs init --webhook-port 443", "1024 or above");
    project.refuses(
        "kb-rs init --certs certmanager",
        "did you mean `cert-manager`",
    );
    project.refuses("kb-rs init --domain 'example.com\"; rm'", "is not a domain");
    project.refuses("kb-rs init --repo '$(touch x)'", "is not a repository");
    project.refuses("kb-rs list", "kb-rs init");
    assert_contains(
        &project
            .run("kb-rs init --host-network --webhook-port 10250")
            .exits(0)
            .stderr,
        "the kubelet already listens on port 10250",
    );
}

#[test]
fn commands_work_from_any_folder_of_the_project() {
    let project = Project::init("hooks", "");
    crate::support::run(
        &mut crate::support::command(
            &project.root.join("config/default"),
            "kb-rs create webhook --kind Pod",
        ),
        "",
    )
    .ok();
    assert!(project.has("src/webhooks/mutate_core_v1_pod.rs"));
}

#[test]
fn version_and_completion_need_no_project() {
    let folder = Project::empty("nothing");
    assert_eq!(
        folder.ok("kb-rs version"),
        format!("kb-rs {}\n", kb_rs::VERSION)
    );
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_contains(
            &folder.ok(&format!("kb-rs completion {shell}")),
            "programmatic-validation",
        );
    }
}
