//! Types from other people's CRDs.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains, documents, namespaced_crd};

/// A CRD with all the awkward names and shapes that one can have.
fn awkward_crd() -> Value {
    let text = json!({"type": "string"});
    let spec = json!({"type": "object", "required": ["type"], "description": "+kubebuilder:webhook:path=/x\n```\nnot rust\n```", "properties": {
        "type": {"type": "string", "enum": ["a", "", "!="]},
        "self": text,
        "Self": text,
        "3d": text,
        "a-b": text,
        "a_b": text,
        "\"]; fn x() {} //": text,
        "é": text,
        "code": {"type": "integer", "enum": [301, 302]},
        "port": {"x-kubernetes-int-or-string": true},
        "when": {"type": "string", "format": "date-time"},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "any": {"x-kubernetes-preserve-unknown-fields": true},
        "pools": {
            "type": "object",
            "additionalProperties": {"type": "object", "properties": {"size": {"type": "number"}}},
        },
        "tls": {"type": "object", "properties": {"config": {"type": "object", "properties": {"mode": text}}}},
        "tlsConfig": {"type": "object", "properties": {"mode": {"type": "integer"}}},
        "memory": {"x-kubernetes-int-or-string": true},
        "grid": {"type": "array", "items": {"type": "array", "items": text}},
    }});
    let version = json!({
        "name": "v1",
        "served": true,
        "storage": true,
        "schema": {
            "openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "data": text}},
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "mice.zoo.example.org"},
        "spec": {
            "group": "zoo.example.org",
            "scope": "Cluster",
            "names": {"kind": "Mouse", "plural": "mice"},
            "versions": [version],
        },
    })
}

#[test]
fn a_crd_is_read_as_people_save_it_or_refused() {
    let yaml = kb_rs::yaml::write(&awkward_crd()).unwrap();
    let list = json!({"kind": "List", "items": [awkward_crd()]}).to_string();
    let types = [
        yaml.clone().into(),
        yaml.replace("Cluster", "cluster").into(),
        format!("\u{feff}---\n---\n{yaml}---\nkind: Namespace\n")
            .replace('\n', "\r\n")
            .into(),
        format!("\u{feff}{yaml}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        list.into(),
    ]
    .map(|text: Vec<u8>| {
        let project = Project::init("hooks", "");
        project.write("crd.yaml", text);
        assert_contains(
            &project.ok("kb-rs create webhook --crd crd.yaml"),
            "group zoo.example.org, version v1, resource mice\n",
        );
        project.read("src/api/zoo_example_org_v1_mouse.rs")
    });
    assert!(types.iter().all(|text| *text == types[0]));

    // Types follow a changed CRD, unless their owner has edited them.
    let project = Project::init("hooks", "");
    let types = "src/api/zoo_example_org_v1_mouse.rs";
    for field in ["grid", "lattice"] {
        project.write("crd.yaml", yaml.replace("grid", field));
        project.ok("kb-rs create webhook --crd crd.yaml");
        assert_contains(&project.read(types), &format!("pub {field}:"));
    }
    project.replace(types, "pub lattice:", "pub(crate) lattice:");
    project.write("crd.yaml", &yaml);
    let warned = project
        .run("kb-rs create webhook --crd crd.yaml")
        .exits(0)
        .stderr;
    assert_contains(&warned, "was edited, so it does not follow the CRD");

    let project = Project::init("hooks", "");
    for (text, flags, reason) in [
        (
            "kind: Pod\n".to_owned(),
            "",
            "holds no CustomResourceDefinition",
        ),
        (
            format!("{yaml}---\n{}", yaml.replace("Mouse", "Rat")),
            "",
            "use one of: Mouse, Rat",
        ),
        (yaml.clone(), "--version v2", "use one of: v1"),
        (
            yaml.clone(),
            "--group apps",
            "the CRD's group is zoo.example.org",
        ),
        (yaml.replace("Mouse", "\"../Mouse\""), "", "is not a kind"),
        (
            yaml.replace("k8s.io/v1", "k8s.io/v1beta1"),
            "",
            "kubectl get crd",
        ),
        (
            yaml.replace("Cluster", "Global"),
            "",
            "write Namespaced or Cluster",
        ),
        (
            yaml.replace("versions:", "version:"),
            "",
            "no `spec.versions.0.name`",
        ),
        (
            yaml.replace("openAPIV3", "openApiV3"),
            "",
            "no `schema.openAPIV3Schema` for v1",
        ),
        (" ".repeat(17 << 20), "", "limit of 16 MiB"),
        ("a: [".to_owned(), "", "crd.yaml"),
    ] {
        project.write("crd.yaml", text);
        project.refuses(
            &format!("kb-rs create webhook --crd crd.yaml {flags}"),
            reason,
        );
    }
}

#[test]
fn a_copy_of_the_crd_is_kept_and_never_deployed() {
    let project = Project::init("hooks", "");
    let mut saved = awkward_crd();
    saved["metadata"]["resourceVersion"] = "7".into();
    saved["status"] = json!({"storedVersions": ["v0"]});
    project.write("crd.json", saved.to_string());
    project.ok("kb-rs create webhook --crd crd.json");
    project.ok("kb-rs generate");

    let copy = project.read("config/crd/imported/mice.zoo.example.org.yaml");
    assert!(copy.starts_with("# A copy of"), "{copy}");
    let crds = kb_rs::project::crds::read(&project.root).unwrap();
    assert_eq!(
        Vec::from_iter(crds.iter().map(|crd| crd.json())),
        [awkward_crd()]
    );
    needs!("kubectl");
    assert!(
        !project
            .ok("kubectl kustomize config/default")
            .contains("CustomResourceDefinition")
    );
}

#[test]
fn a_wrongly_guessed_plural_stops_a_deploy() {
    needs_cluster!();
    let project = Project::init("guessed", "");
    project.ok("kb-rs create webhook --group zoo.example.org --version v1 --kind Mouse --programmatic-validation");
    let cluster = Cluster::start();
    let run = |line: &str| cluster.run_in(&project, line);
    // The CRD may be installed later.
    run("kb-rs deploy --dry-run").ok();
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    cluster
        .feed(
            "create",
            namespaced_crd("mice.zoo.example.org", "Mouse", versions),
        )
        .ok();
    let fix = "write `resources=mice` in its marker";
    run("kb-rs deploy").fails(fix);
    run("kubectl apply -k config/default").ok();
    assert_contains(&run("kb-rs status").exits(1).stdout, fix);

    let handler = "src/webhooks/validate_zoo_example_org_v1_mouse.rs";
    project.replace(handler, "resources=mouses", "resources=mice");
    project.ok("kb-rs generate");
    run("kb-rs deploy --dry-run").ok();
}

#[test]
fn real_crds_give_clean_projects_that_patch_exactly() {
    let crds = shared!("crds");
    let project = Project::init("imported", "");
    project.write("crds/mice.json", awkward_crd().to_string());
    project.ok(&format!("cp -R '{}/.' crds", crds.display()));
    for file in [
        "cert-manager.io_certificates.yaml",
        "cert-manager.io_issuers.yaml",
        "mice.json",
    ] {
        project.ok(&format!("kb-rs create webhook --crd crds/{file}"));
    }
    project.ok("kb-rs create webhook --kind Certificate --name second --programmatic-validation");
    assert_contains(
        &project.read("src/webhooks/validate_cert_manager_io_v1_certificate_second.rs"),
        "certificate: &Certificate",
    );
    project.assert_clean();

    needs_cluster!();
    project.write_rule(
        "mutate_cert_manager_io_v1_certificate",
        r#"certificate.spec.secret_name = format!("{}-tls", certificate.name_any());"#,
    );
    project.write_rule("mutate_cert_manager_io_v1_issuer", r#"if let Some(acme) = &mut issuer.spec.acme { acme.email = Some("ops@example.com".into()); }"#);
    project.write_rule(
        "mutate_zoo_example_org_v1_mouse",
        r#"mouse.data = Some(mouse.spec.type_.clone());"#,
    );
    let cluster = Cluster::start();
    cluster
        .run_in(&project, "kubectl apply --server-side -f crds")
        .ok();
    cluster.wait_for_crds();
    cluster.install(&project);

    let object = |api_version: &str, kind: &str, spec: &Value| {
        json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": "web"},
            "spec": spec,
        })
    };
    // `secretName` is required, and it is the mutator that supplies it.
    let mut spec =
        json!({"dnsNames": ["example.com"], "duration": "2160h", "issuerRef": {"name": "acme"}});
    cluster
        .feed("create", object("cert-manager.io/v1", "Certificate", &spec))
        .ok();
    spec["secretName"] = "web-tls".into();
    assert_eq!(cluster.get("certificate web")["spec"], spec);

    let mut spec = json!({
        "acme": {
            "server": "https://acme.example.com",
            "privateKeySecretRef": {"name": "key"},
            "solvers": [
                {
                    "dns01": {
                        "webhook": {
                            "groupName": "g",
                            "solverName": "s",
                            "config": {"a": [1, null]},
                        },
                    },
                },
            ],
        },
    });
    cluster
        .feed("create", object("cert-manager.io/v1", "Issuer", &spec))
        .ok();
    spec["acme"]["email"] = "ops@example.com".into();
    // The CRD has defaults of its own, so compare with what it makes of the expected object.
    let expected = cluster
        .feed(
            "create -n kube-system --dry-run=server -o json",
            object("cert-manager.io/v1", "Issuer", &spec),
        )
        .ok();
    assert_eq!(
        cluster.get("issuer web")["spec"],
        documents(&expected)[0]["spec"]
    );

    let spec = json!({
        "type": "!=",
        "self": "a",
        "Self": "b",
        "code": 301,
        "port": "http",
        "when": "2027-01-02T03:04:05+01:00",
        "free": {"a": 1},
        "any": [1],
        "pools": {"a": {"size": 1}},
        "grid": [["x"]],
        "tls": {"config": {"mode": "a"}},
        "tlsConfig": {"mode": 1},
        "memory": 4294967296u64,
    });
    cluster
        .feed("create", object("zoo.example.org/v1", "Mouse", &spec))
        .ok();
    let stored = cluster.get("mouse web");
    assert_eq!((&stored["spec"], &stored["data"]), (&spec, &json!("!=")));
}
