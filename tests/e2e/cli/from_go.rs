//! `init --from`: bringing a kubebuilder project over.

use serde_json::{Value, json};

use crate::support::{Project, assert_contains, documents, items, namespaced_crd};

#[test]
fn real_projects_get_controller_gens_manifests_and_compile() {
    let projects = shared!("go-projects");
    for (name, stubs, origin) in [
        (
            "metal-operator",
            3,
            "ServerCustomValidator.ValidateDelete (internal/webhook/v1alpha1/server_webhook.go:46)",
        ),
        (
            "project-v4-multigroup",
            10,
            "CaptainDefaulter.Default (internal/webhook/crew/v1/captain_webhook.go:56)",
        ),
    ] {
        let (go, project) = (projects.join(name), Project::empty(&format!("{name}-rs")));
        let said = project.ok(&format!("kb-rs init --from '{}'", go.display()));
        assert_eq!(said.matches(".rs replaces ").count(), stubs, "{said}");
        assert_contains(&said, origin);
        assert_contains(&said, "the controllers, which stay in Go");
        assert!(
            !said.contains("no stub") && !said.contains("manifests.yaml"),
            "{said}"
        );

        let manifests = std::fs::read_to_string(go.join("config/webhook/manifests.yaml"));
        let configurations = documents(&manifests.unwrap());
        let theirs = configurations.iter().flat_map(|it| items(&it["webhooks"]));
        let mut ours = project.webhooks();
        for webhook in &mut ours {
            // The documented difference: built-in kinds get exemptions.
            let group = &webhook["rules"][0]["apiGroups"][0];
            if group == "" || group == "apps" {
                let fields = webhook.as_object_mut().unwrap();
                assert!(fields.remove("namespaceSelector").is_some());
            }
        }
        assert_eq!(ours, Vec::from_iter(theirs.cloned()));
        project.build();
    }
}

fn marker(path: &str, rule: &str) -> String {
    format!(
        "//+kubebuilder:webhook:path=/{path},mutating={},failurePolicy=ignore,sideEffects=None,\
         {rule},verbs=create;update,name={path}.kb.io,admissionReviewVersions={{v1,v1beta1}}\n",
        path.starts_with('m')
    )
}

fn crd() -> Value {
    let version = |name: &str, field: &str| {
        let spec = json!({"type": "object", "properties": {field: {"type": "integer"}}});
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}})
    };
    namespaced_crd(
        "cacti.shop.example.com",
        "Cactus",
        json!([version("v1", "size"), version("v2", "height")]),
    )
}

/// A multi-group project of kubebuilder 3 with hand-written handlers, saved on Windows.
fn go_project() -> Project {
    let go = Project::empty("garden");
    let write =
        |path: &str, text: &str| go.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    write(
        "PROJECT",
        "domain: example.com\nlayout:\n- go.kubebuilder.io/v3\nmultigroup: true\nprojectName: garden\n\
         resources:\n\
         - {api: {namespaced: true}, domain: example.com, group: shop, kind: Cactus, version: v1,\n   \
            path: x/apis/shop/v1, webhooks: {conversion: true, defaulting: true, validation: true}}\n\
         version: \"3\"\n",
    );
    write("config/crd/bases/cacti.yaml", &format!("---\n{}\n", crd()));
    let cacti = marker(
        "vcactus",
        "groups=shop.example.com,resources=cacti,versions=v1",
    );
    write(
        "apis/shop/v1/cactus_webhook.go",
        &format!("package v1\n{cacti}\nfunc (r *Cactus) ValidateCreate() error {{}}\n"),
    );
    write(
        "apis/shop/v1/conversion.go",
        "package v1\nfunc (c *Cactus) ConvertTo(h Hub) error {}\n",
    );
    write(
        "apis/shop/v2/conversion.go",
        "package v2\nfunc (*Cactus) Hub() {}\n",
    );
    let pods = "groups=core,resources=pods,versions=v1";
    let main = [
        "package main\n",
        &marker("mpods", pods),
        &marker("mpods-again", pods).replace("sideEffects=None", "webhookVersions={v1beta1}"),
        &marker(
            "vmany",
            "groups=apps;batch,resources=deployments;jobs,versions=v1",
        ),
        &marker(
            "vold",
            "groups=policy,resources=podsecuritypolicies,versions=v1beta1",
        ),
        &marker("vforeign", "groups=acme.io,resources=things,versions=*"),
        &marker("vslow", pods).replace("verbs", "timeoutSeconds=99,verbs"),
        "// +kubebuilder:webhookconfiguration:mutating=true,name=early\n",
        "// +kubebuilder:rbac:groups=core,resources=secrets,verbs=get\n",
        "func main() {\n\ts.Register(\"/mpods\", &Admission{\n\t\tHandler: hooks.NewSidecar(c()),\n\t})\n}\n",
    ];
    write("main.go", &main.concat());
    write(
        "pkg/hooks/hooks.go",
        "package hooks\nfunc (o *other) Handle(r admission.Request) {}\nfunc (s *sidecar) Handle() {}\n\
         func (r *CactusReconciler) Reconcile() {}\n",
    );
    for ignored in ["vendor/a/a.go", "pkg/hooks/hooks_test.go", "test/e2e/a.go"] {
        write(ignored, &marker("vignored", pods));
    }
    write(
        "config/webhook/manifests.yaml",
        "kind: ValidatingWebhookConfiguration\nwebhooks:\n- name: by-hand.kb.io\n",
    );
    write(
        "config/webhook/patch.yaml",
        "- op: add\n  path: /webhooks/0/objectSelector\n  value: {}\n",
    );
    write(
        "config/webhook/kustomization.yaml",
        "patches:\n- path: patch.yaml\n",
    );
    go
}

#[test]
fn nothing_is_dropped_in_silence() {
    let (go, project) = (go_project(), Project::empty("garden"));
    let (before, init) = (
        go.tree(),
        format!("kb-rs init --from '{}'", go.root.display()),
    );
    assert_contains(&project.ok(&format!("{init} --dry-run")), "Left to port");
    assert!(project.tree().is_empty());
    let said = project.ok(&init);
    assert_eq!(go.tree(), before);
    assert_contains(&said, "Project garden-webhooks: domain example.com");
    for line in [
        "cactus.rs replaces Cactus.ValidateCreate (apis/shop/v1/cactus_webhook.go:4)",
        "cactus_v1.rs replaces Cactus.ConvertTo (apis/shop/v1/conversion.go:2)",
        "mutate_core_v1_pod.rs replaces sidecar.Handle (pkg/hooks/hooks.go:3)",
        "validate_vmany.rs replaces the handler of the marker at main.go:4",
        "main.go:3 is for an API that Kubernetes has removed",
        "main.go:5 is kept with `+kb-rs:unlisted`",
        "main.go:7 is refused: this timeout is out of range",
        "manifests.yaml has by-hand.kb.io, but no marker does",
        "the mutating webhook that PROJECT gives Cactus v1",
        "config/webhook/patch.yaml sets on the webhooks, with its objectSelector",
        "the patches in config/webhook/kustomization.yaml",
        "other.Handle (pkg/hooks/hooks.go:2): no marker or hub was found",
        "CactusReconciler",
        "1 `+kubebuilder:rbac` marker",
        "now skipped by mpods-again.kb.io, mpods.kb.io",
    ] {
        assert_contains(&said, line);
        assert_contains(&project.read("PORTING.md"), line);
    }
    assert_contains(
        &project.read("src/webhooks/not_carried_over.rs"),
        "other.Handle",
    );
    let names = Vec::from_iter(project.webhooks().iter().map(|it| it["name"].clone()));
    let expected = [
        "mpods-again",
        "mpods",
        "vcactus",
        "vforeign",
        "vmany",
        "vold",
    ];
    assert_eq!(names, expected.map(|name| json!(format!("{name}.kb.io"))));
    assert_contains(
        &project.read("config/webhook/manifests.yaml"),
        "name: early",
    );
    assert!(project.has("config/crd/imported/cacti.shop.example.com.yaml"));
    assert!(!project.has("config/crd/bases"));

    project.refuses(&init, "holds a project already");
    go.refuses("kb-rs init --from .", "holds a project already");
    project.refuses("kb-rs init new --from .", "is a kb-rs project already");
    project.refuses("kb-rs init new --from src", "has no PROJECT or go.mod");
    project.write("plain/go.mod", "module plain\n");
    project.refuses(
        "kb-rs init new --from plain",
        "has no `+kubebuilder:webhook` marker",
    );
    project.write("new/PORTING.md", "mine");
    project.refuses(&format!("{init} new"), "would overwrite PORTING.md");
}

#[test]
fn another_layout_is_read_as_well() {
    let go = Project::empty("go");
    let pods = "groups=core,resources=pods,versions=v1";
    let cacti = marker(
        "vcactus",
        "groups=shop.example.com,resources=cacti,versions=v1",
    );
    let by_hand = "func main() {\n\ts.Register(\"/check\", admission.HandlerFunc(check))\n}\n";
    let registered = "kind: MutatingWebhookConfiguration\nwebhooks:\n\
                      - name: mz.kb.io\n- name: ma.kb.io\n- name: slow.kb.io\n";
    let slow = marker("mslow", pods).replace("verbs", "timeoutSeconds=99,verbs");
    for (path, text) in [
        ("go.mod", "module shop\n"),
        (
            "main.go",
            &[
                &*marker("mz", pods),
                &marker("ma", pods),
                &slow,
                &cacti,
                by_hand,
            ]
            .concat(),
        ),
        ("config/default/kustomization.yaml", "namePrefix: shop-\n"),
        ("config/components/webhook/manifests.yaml", registered),
        ("config/components/crd/bases/cacti.yaml", &crd().to_string()),
        (
            "bundle/manifests/cacti.yaml",
            &crd().to_string().replace("size", "stale"),
        ),
        ("tools/other/PROJECT", "version: \"3\"\n"),
        ("tools/other/main.go", &marker("vignored", pods)),
    ] {
        go.write(path, text);
    }
    let project = Project::empty("shop");
    let said = project.ok(&format!("kb-rs init --from '{}'", go.root.display()));
    for line in [
        "Project shop-webhooks:",
        "has mz.kb.io, then ma.kb.io; rename them",
        "tools/other is a project of its own",
    ] {
        assert_contains(&said, line);
    }
    let blocking = project.read("src/webhooks/not_carried_over.rs");
    assert_contains(&blocking, "/check is registered by hand");
    assert_contains(
        &blocking,
        "webhook/manifests.yaml has slow.kb.io, but no marker does",
    );
    assert_eq!(project.webhooks().len(), 3);
    assert_contains(
        &project.read("config/crd/imported/cacti.shop.example.com.yaml"),
        "size",
    );

    go.write("main.go", "package main\n");
    go.write("config/components/webhook/manifests.yaml", "");
    go.refuses(
        "kb-rs init ../new --from .",
        "not read: tools/other is a project of its own",
    );
}

#[test]
fn a_stub_cannot_pass_for_ported_code() {
    needs!("kubectl");
    let (go, project) = (go_project(), Project::empty("ported-garden"));
    project.ok(&format!("kb-rs init --from '{}'", go.root.display()));
    project.share_builds();
    let failures = project
        .run("cargo test")
        .fails("this webhook is not ported from Go yet");
    assert_contains(&failures, "this conversion is not ported from Go yet");
    assert_contains(&failures, " 1 passed; 9 failed");
    let cases = project.run("kb-rs test").fails("0 passed, 5 failed");
    assert_eq!(
        cases.matches("is not ported from Go yet").count(),
        5,
        "{cases}"
    );
    for command in ["kb-rs deploy", "kb-rs build-installer"] {
        let stderr = project.refuses(command, "still to be ported from Go");
        assert_contains(&stderr, "src/webhooks/not_carried_over.rs");
        assert_contains(&stderr, "src/api/convert_shop_example_com_cactus_v1.rs");
    }

    std::fs::remove_file(project.root.join("src/webhooks/not_carried_over.rs")).unwrap();
    for (path, text) in project.tree() {
        if let Some((start, rest)) = text.split_once("// +kb-rs:unported\n") {
            let code = if path.starts_with("src/api/") {
                "conversion.rename(\"spec.size\", \"spec.height\");"
            } else if path.contains("cactus") {
                "assert_eq!(cactus.spec.size, None);\n    Ok(allow())"
            } else {
                "Ok(allow())"
            };
            project.write(
                &path,
                format!("{start}{code}{}", &rest[rest.find("\n}").unwrap()..]),
            );
        }
    }
    project.ok("kb-rs build-installer");
    let tested = project.assert_clean();
    assert_contains(&tested, " 10 passed");
    assert_contains(&tested, "5 passed, 0 failed");
}
