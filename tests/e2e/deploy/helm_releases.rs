//! Helm releases on a real API server: installing, upgrading and rolling back.

use base64::prelude::{BASE64_STANDARD, Engine};
use kb_rs::input::text;
use serde_json::{Value, json};

use super::CONFIGURATIONS;
use crate::support::{
    Cluster, Project, command, documents, eventually, items, namespaced_crd, repository, run,
};

const CRD: &str = "crd widgets.shop.example.com";

fn names(webhooks: &[Value]) -> Vec<&str> {
    webhooks.iter().map(|it| text(&it["name"])).collect()
}

fn conversion(cluster: &Cluster) -> Value {
    cluster.get(CRD)["spec"]["conversion"].take()
}

/// Applies what cert-manager 1.21's injector does (`pkg/controller/cainjector/injectables.go`):
/// each webhook's name and `caBundle`, server-side and by force. The real one is slow to build.
fn inject(cluster: &Cluster, bundle: &str) {
    let client = json!({"caBundle": bundle});
    for object in items(&cluster.get(&format!("{CONFIGURATIONS},crd"))["items"]) {
        let metadata = &object["metadata"];
        if metadata["annotations"]["cert-manager.io/inject-ca-from"].is_null() {
            continue;
        }
        let mut patch = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
        patch["metadata"] = json!({"name": metadata["name"]});
        if object["spec"].is_object() {
            patch["spec"] = json!({"conversion": {"webhook": {"clientConfig": client}}});
        } else {
            patch["webhooks"] = (items(&object["webhooks"]).iter())
                .map(|webhook| json!({"name": webhook["name"], "clientConfig": client}))
                .collect();
        }
        let apply = "apply --server-side --force-conflicts --field-manager=cert-manager-cainjector";
        cluster.feed(apply, patch).ok();
    }
}

/// Does as AKS's admissions enforcer is reported to: adds the expressions that a selector lacks.
fn enforce(cluster: &Cluster) {
    for mut configuration in items(&cluster.get(CONFIGURATIONS)["items"]).to_vec() {
        for webhook in configuration["webhooks"].as_array_mut().unwrap() {
            let selector = &mut webhook["namespaceSelector"];
            let mut expressions = items(&selector["matchExpressions"]).to_vec();
            for (key, value) in [
                ("kubernetes.azure.com/managedby", "aks"),
                ("control-plane", "true"),
            ] {
                let expression = json!({"key": key, "operator": "NotIn", "values": [value]});
                if !expressions.contains(&expression) {
                    expressions.push(expression);
                }
            }
            selector["matchExpressions"] = expressions.into();
        }
        cluster
            .feed("replace --field-manager=admissionsenforcer", configuration)
            .ok();
    }
}

/// The stored project was never built, so this adds a CRD where its `generate` would have.
fn add_the_crd(project: &Project) {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let version =
        |name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
    let mut crd = namespaced_crd(
        "widgets.shop.example.com",
        "Widget",
        json!(["v1", "v2", "v3"].map(version)),
    );
    let header = format!("# {}\n", kb_rs::render::GENERATED);
    project.write(
        "config/crd/bases/shop.example.com_widgets.yaml",
        format!("{header}{crd}"),
    );
    let service =
        json!({"name": "widgets-webhook-service", "namespace": "hooks", "path": "/convert"});
    crd["spec"]["conversion"] = kb_rs::render::crds::conversion_by(json!({"service": service}));
    project.replace(
        "charts/widgets/generated.yaml",
        r#""crds": []"#,
        &format!(r#""crds": [{crd}]"#),
    );
}

#[test]
fn a_release_of_the_first_chart_upgrades_beside_other_field_managers() {
    needs_cluster!();
    needs!("helm");
    let crds = shared!("crds");
    let project = Project::empty("released");
    let archive = repository().join("tests/fixtures/releases/0.1.0.tar.gz");
    run(command(&project.root, "tar -xzf").arg(archive), "").ok();
    add_the_crd(&project);
    let cluster = Cluster::start();
    cluster
        .kubectl(&format!("create -f '{}'", crds.display()))
        .ok();
    cluster.wait_for_crds();
    cluster
        .kubectl("label namespace kube-system kubernetes.azure.com/managedby=aks")
        .ok();
    let helm = |line: &str| cluster.run_in(&project, &format!("helm -n hooks {line}"));
    let upgrade = |flags: &str| {
        helm(&format!(
            "upgrade widgets charts/widgets --reuse-values {flags}"
        ))
    };

    helm("install widgets charts/widgets --create-namespace").ok();
    enforce(&cluster);
    let released = cluster.registered();
    upgrade("").fails("admissionsenforcer");
    project.ok("cp -r charts/widgets first-chart");
    project.ok("kb-rs update");
    upgrade("").ok();
    for (now, before) in cluster.registered().iter().zip(&released) {
        assert_eq!(now["namespaceSelector"], before["namespaceSelector"]);
    }
    let narrow = |team: &str| {
        let values =
            json!({names(&released)[0]: {"namespaceSelector": {"matchLabels": {"team": team}}}});
        format!("--set-json 'webhooks={values}'")
    };
    // The enforcer still owns the selectors that it wrote. It takes none again.
    upgrade(&format!("{} --force-conflicts", narrow("a"))).ok();
    enforce(&cluster);
    upgrade(&narrow("b")).ok();
    helm("rollback widgets").ok();
    assert_eq!(
        cluster.registered()[0]["namespaceSelector"]["matchLabels"]["team"],
        "a"
    );
    helm("uninstall widgets").ok();

    let issued = rcgen::generate_simple_self_signed(["ca".to_owned()]).unwrap();
    let bundle = BASE64_STANDARD.encode(issued.cert.pem());
    helm("install widgets ./first-chart --set certs.source=cert-manager").ok();
    inject(&cluster, &bundle);
    upgrade("").ok();
    let registered = cluster.registered();
    assert_eq!(names(&registered), names(&released));
    assert!(
        registered
            .iter()
            .all(|it| it["clientConfig"]["caBundle"] == bundle)
    );
    inject(&cluster, &bundle);

    let last = names(&released).pop().unwrap();
    let values = json!({last: {"enabled": false}});
    upgrade(&format!("--set-json 'webhooks={values}'")).ok();
    let is_without_the_last =
        || names(&cluster.registered()) == names(&released[..released.len() - 1]);
    assert!(is_without_the_last());
    assert!(
        cluster
            .registered()
            .iter()
            .all(|it| it["clientConfig"]["caBundle"] == bundle)
    );
    helm("rollback widgets").ok();
    assert_eq!(names(&cluster.registered()), names(&released));
    inject(&cluster, &bundle);
    helm("rollback widgets").ok();
    assert!(is_without_the_last());

    removes_a_conversion_that_cert_manager_injected(&cluster, &project, &bundle);
}

fn removes_a_conversion_that_cert_manager_injected(
    cluster: &Cluster,
    project: &Project,
    bundle: &str,
) {
    let helm = |line: &str| cluster.run_in(project, &format!("helm -n hooks {line}"));
    project.ok("kb-rs delete webhook --kind Widget --conversion --force");
    let upgrade = "upgrade widgets charts/widgets --reuse-values --set image.tag=2";
    let server = || cluster.get("-n hooks deployment widgets-controller-manager")["spec"].take();
    let before = server();
    let refusal = helm(upgrade).fails("cert-manager-cainjector owns its caBundle");
    assert_eq!(server(), before);
    let advice = refusal.split("first run: ").nth(1).unwrap();
    cluster.run_in(project, advice.lines().next().unwrap()).ok();
    inject(cluster, bundle);
    helm(upgrade).ok();
    assert_eq!(conversion(cluster), json!({"strategy": "None"}));

    helm("rollback widgets").ok();
    inject(cluster, bundle);
    assert_eq!(
        conversion(cluster)["webhook"]["clientConfig"]["caBundle"],
        bundle
    );
    helm("rollback widgets --server-side=false").ok();
    assert_eq!(conversion(cluster), json!({"strategy": "None"}));
}

#[test]
fn a_conversion_comes_and_goes_and_selectors_only_narrow() {
    needs_cluster!();
    needs!("helm");
    let project = Project::init("charted", "--helm");
    project.share_builds();
    project.ok("kb-rs create webhook --kind ConfigMap --programmatic-validation");
    let handler = "src/webhooks/validate_core_v1_configmap.rs";
    let opt_in = "// +kb-rs:namespaceSelector=`inject=on`\n#[allow";
    project.replace(handler, "#[allow", opt_in);
    project.write_rule(
        "validate_core_v1_configmap",
        r#"if request.name() == "a" { return Err(deny("was called")); }"#,
    );
    project.ok("kb-rs create api --group shop --kind Widget --make=false");
    project.ok("kb-rs create api --group shop --kind Widget --version v2 --make=false");
    project.ok("kb-rs create webhook --kind Widget --version v2 --conversion --spoke v1");
    project.ok("kb-rs generate");
    let cluster = Cluster::start();
    cluster.load_image(&project, "latest");
    let helm = |line: &str| cluster.run_in(&project, &format!("helm -n hooks {line}"));
    let not_legacy =
        json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["legacy"]});
    let selector = json!({"namespaceSelector": {"matchExpressions": [not_legacy]}});
    let values = json!({"webhooks": {"validate--v1-configmap.charted.example.com": selector}});
    project.write("values.json", values.to_string());
    helm("install charted charts/charted --create-namespace -f values.json").ok();
    cluster.wait_for_webhooks(2);

    for namespace in ["shop", "legacy"] {
        cluster
            .kubectl(&format!("create namespace {namespace}"))
            .ok();
        cluster
            .kubectl(&format!("label namespace {namespace} inject=on"))
            .ok();
    }
    let write = |namespace: &str| {
        cluster.kubectl(&format!(
            "-n {namespace} create configmap a --dry-run=server"
        ))
    };
    eventually("the label to be seen", || {
        write("shop").stderr.contains("was called")
    });
    write("legacy").ok();
    write("default").ok();

    let injected = || {
        eventually("a caBundle with no owner", || {
            let crd = cluster.get(&format!("{CRD} --show-managed-fields"));
            crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"].is_string()
                && !crd["metadata"]["managedFields"]
                    .to_string()
                    .contains("caBundle")
        });
    };
    injected();
    // With no replica to put it back, this shows that an upgrade leaves the bundle alone.
    let wired = conversion(&cluster);
    cluster.node().is_down = true;
    cluster.node().replicas.clear();
    helm("upgrade charted charts/charted").ok();
    assert_eq!(conversion(&cluster), wired);
    cluster.node().is_down = false;

    project.ok("kb-rs delete webhook --kind Widget --conversion --force");
    helm("upgrade charted charts/charted").ok();
    assert_eq!(conversion(&cluster), json!({"strategy": "None"}));
    helm("rollback charted 2").ok();
    injected();
    helm("rollback charted 3").ok();
    assert_eq!(conversion(&cluster), json!({"strategy": "None"}));

    holds_an_operators_crds(&cluster, &project);
}

/// `schema` as a CRD can hold it, with each reference to one of `schemas` filled in.
fn inlined(schema: &Value, schemas: &Value) -> Value {
    let Some(fields) = schema.as_object() else {
        return schema.clone();
    };
    let reference = schema["$ref"]
        .as_str()
        .or(schema["allOf"][0]["$ref"].as_str());
    if let Some(reference) = reference {
        let mut target = inlined(&schemas[reference.rsplit('/').next().unwrap()], schemas);
        target["description"] = schema
            .get("description")
            .unwrap_or(&target["description"])
            .clone();
        return target;
    }
    if fields.contains_key("oneOf") {
        return json!({"type": "string", "description": schema["description"]});
    }
    (fields.iter())
        .filter(|(key, _)| !key.starts_with("x-") && *key != "default")
        .map(|(key, value)| (key.clone(), inlined(value, schemas)))
        .collect()
}

/// Copies the Widget's CRD, with the API server's own schema of a Pod in each copy.
fn holds_an_operators_crds(cluster: &Cluster, project: &Project) {
    let openapi = cluster.api().get("/openapi/v3/api/v1").unwrap();
    let schemas = &openapi["components"]["schemas"];
    let pod = inlined(&schemas["io.k8s.api.core.v1.PodSpec"], schemas);
    assert!(
        format!("{pod:#}").len() > 400_000,
        "the schema lacks its descriptions"
    );
    let folder = "charts/charted/charts/crds/generated";
    let widgets = project.read(&format!("{folder}/shop.example.com_widgets.yaml"));
    for index in 0..6 {
        let mut crd = documents(&widgets.replace("idget", &format!("idget{index}"))).remove(0);
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = pod.clone();
        project.write(&format!("{folder}/{index}.yaml"), format!("{crd:#}"));
    }
    cluster
        .run_in(project, "helm -n hooks upgrade charted charts/charted")
        .ok();
    assert_eq!(items(&cluster.get("crd")["items"]).len(), 7);
}
