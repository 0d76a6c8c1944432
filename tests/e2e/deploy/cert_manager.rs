//! Issuing and renewing under cert-manager, whose part the test plays from the rendered Certificates.

use base64::prelude::{BASE64_STANDARD, Engine};
use kb_rs::input::text;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use super::{CONFIGURATIONS, assert_enforced, with_webhooks};
use crate::support::{Cluster, Project, eventually, items, namespaced_crd, pod};

const NAMESPACE: &str = "issued-system";

struct CertManager<'a> {
    cluster: &'a Cluster,
    /// The Certificate that the configurations' annotation names.
    serving: Value,
    /// The Certificate whose Secret the first one's Issuer signs with.
    ca: Value,
    authority: Option<CertifiedIssuer<'static, KeyPair>>,
    serial: u64,
}

impl<'a> CertManager<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let annotations = &cluster.get(CONFIGURATIONS)["items"][0]["metadata"]["annotations"];
        let source = text(&annotations["cert-manager.io/inject-ca-from"]).replace('/', " ");
        let serving = cluster.get(&format!("certificate --namespace {source}"))["spec"].take();
        let issuer = text(&serving["issuerRef"]["name"]);
        let issuer = cluster.get(&format!("issuer {issuer} --namespace {NAMESPACE}"));
        let all = cluster.get(&format!("certificates --namespace {NAMESPACE}"));
        let ca = (items(&all["items"]).iter().map(|each| &each["spec"]))
            .find(|spec| spec["secretName"] == issuer["spec"]["ca"]["secretName"]);
        Self {
            cluster,
            serving,
            ca: ca.unwrap().clone(),
            authority: None,
            serial: 0,
        }
    }

    fn renew_the_ca(&mut self) {
        let key = match &self.authority {
            Some(old) if self.ca["privateKey"]["rotationPolicy"] == "Never" => {
                KeyPair::from_pem(&old.key().serialize_pem())
            }
            _ => KeyPair::generate(),
        };
        self.serial += 1;
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.serial_number = Some(self.serial.into());
        (parameters.distinguished_name).push(DnType::CommonName, text(&self.ca["commonName"]));
        self.authority = Some(CertifiedIssuer::self_signed(parameters, key.unwrap()).unwrap());
    }

    /// Writes the Secret and the bundles. A replica that is running keeps the files that it has.
    fn renew_the_certificate(&self) {
        let authority = self.authority.as_ref().unwrap();
        let names = items(&self.serving["dnsNames"]).iter();
        let names: Vec<_> = names.map(|name| text(name).to_owned()).collect();
        let key = KeyPair::generate().unwrap();
        let issued = CertificateParams::new(names)
            .unwrap()
            .signed_by(&key, authority);
        let api = self.cluster.api();
        api.put(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.serving["secretName"], "namespace": NAMESPACE},
            "stringData": {"tls.crt": issued.unwrap().pem(), "tls.key": key.serialize_pem()},
        }))
        .unwrap();
        for configuration in items(&self.cluster.get(CONFIGURATIONS)["items"]) {
            let mut configuration = configuration.clone();
            for webhook in configuration["webhooks"].as_array_mut().unwrap() {
                webhook["clientConfig"]["caBundle"] =
                    BASE64_STANDARD.encode(authority.pem()).into();
            }
            api.put(&configuration).unwrap();
        }
    }
}

#[test]
fn a_replica_whose_files_lag_behind_a_renewal_stays_trusted() {
    needs_cluster!();
    let crds = shared!("crds");
    let project = with_webhooks("issued", "--certs cert-manager");
    let cluster = Cluster::start();
    cluster
        .kubectl(&format!("create -f '{}'", crds.display()))
        .ok();
    cluster.wait_for_crds();
    cluster.load_image(&project, "latest");
    cluster
        .run_in(
            &project,
            "kubectl apply --validate=strict -k config/default",
        )
        .ok();
    let mut cert_manager = CertManager::new(&cluster);
    cert_manager.renew_the_ca();
    cert_manager.renew_the_certificate();
    cluster.wait_for_webhooks(2);
    let assert_trusted = || {
        cluster.api().wait_for_admission().unwrap();
        for _ in 0..4 {
            assert_enforced(&cluster);
        }
    };

    // Each round changes the bundle, so the API server must connect, and verify, anew.
    cert_manager.renew_the_ca();
    cert_manager.renew_the_certificate();
    assert_trusted();

    cert_manager.renew_the_ca();
    cert_manager.renew_the_certificate();
    cluster.node().replicas[0].stop();
    eventually("a replica with the new files", || {
        let replicas = &cluster.node().replicas;
        replicas.len() == 2 && replicas.iter().all(|it| it.is_ready && !it.is_stopping)
    });
    assert_trusted();

    // That holds only because the CA keeps its key.
    cert_manager.ca["privateKey"]["rotationPolicy"] = "Always".into();
    cert_manager.renew_the_ca();
    cert_manager.renew_the_certificate();
    cluster.api().wait_for_admission().unwrap();
    cluster
        .feed("create", pod("good", "app:1"))
        .fails("certificate signed by unknown authority");
}

/// No replica runs, as none can before its certificate is issued.
#[test]
fn a_webhook_on_cert_managers_kinds_lets_its_own_certificate_be_issued() {
    needs_cluster!();
    needs!("helm");
    let crds = shared!("crds");
    let project = Project::init("issued", "--helm");
    project.ok("kb-rs create webhook --group cert-manager.io --version v1 --kind Certificate --programmatic-validation");
    project.replace(
        "src/webhooks/validate_cert_manager_io_v1_certificate.rs",
        "resources=certificates",
        "resources=certificates;certificates/status;issuers;certificaterequests",
    );
    project.ok("kb-rs generate");
    assert!(project.webhooks()[0]["namespaceSelector"].is_null());

    let cluster = Cluster::start();
    cluster
        .kubectl(&format!("create -f '{}'", crds.display()))
        .ok();
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let requests = namespaced_crd(
        "certificaterequests.cert-manager.io",
        "CertificateRequest",
        json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]),
    );
    cluster.feed("create", requests).ok();
    cluster.wait_for_crds();
    let assert_issued_in = |namespace: &str| {
        cluster.api().wait_for_admission().unwrap();
        let request = json!({
            "apiVersion": "cert-manager.io/v1",
            "kind": "CertificateRequest",
            "metadata": {"generateName": "serving-cert-"},
        });
        cluster
            .feed(&format!("create -n {namespace}"), &request)
            .ok();
        cluster
            .kubectl(&format!(
                "-n {namespace} label certificates,issuers --all a=b"
            ))
            .ok();
        let status = r#"--subresource status --type merge -p '{"status": {"revision": 1}}'"#;
        cluster
            .kubectl(&format!(
                "-n {namespace} patch certificate issued-serving-cert {status}"
            ))
            .ok();
        cluster
            .feed("create -n default", &request)
            .fails("failed calling webhook");
    };

    // A value chooses cert-manager here, and the project's setting does not.
    let install = "helm install issued charts/issued -n charted --create-namespace --set certs.source=cert-manager";
    cluster.run_in(&project, install).ok();
    assert_issued_in("charted");
    cluster
        .run_in(&project, "helm uninstall issued -n charted")
        .ok();

    project.ok("kb-rs edit --certs cert-manager");
    cluster
        .run_in(&project, "kubectl apply -k config/default")
        .ok();
    assert_issued_in(NAMESPACE);
}
