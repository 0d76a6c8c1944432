//! Stands in for the kubelet and kube-proxy, so that manifests are tested exactly as rendered.
//!
//! It runs each server Deployment's replicas as local processes, with the Deployment's own
//! arguments, environment and ServiceAccount. The API server reaches Services through it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kb_rs::cluster::{Api, ControlPlane, Process, free_ports};
use kb_rs::input::text;
use serde_json::{Value, json};

use super::items;

#[derive(Default)]
pub struct Node {
    /// The binary that each image stands for.
    pub images: BTreeMap<String, PathBuf>,
    /// Added to every replica's environment.
    pub environment: Vec<(String, String)>,
    /// While set, no replica is started.
    pub is_down: bool,
    pub replicas: Vec<Replica>,
    started: usize,
    connections: usize,
}

pub struct Replica {
    pub process: Process,
    pub is_ready: bool,
    pub is_stopping: bool,
    pub metrics_port: u16,
    namespace: Value,
    template: Value,
    folder: PathBuf,
    webhook_port: u16,
    health_port: u16,
}

impl Replica {
    /// Sends SIGTERM. The Service keeps sending it calls until its readiness probe fails.
    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.is_stopping, true) {
            Command::new("kill")
                .arg(self.process.child().id().to_string())
                .status()
                .unwrap();
        }
    }
}

/// The body of a successful plain HTTP request on loopback.
pub fn http_get(port: u16, path: &str) -> Result<String> {
    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent();
    let reply = agent.get(format!("http://127.0.0.1:{port}{path}")).call()?;
    Ok(reply.into_body().read_to_string()?)
}

/// Writes the files of each Secret and ConfigMap of a Pod's `spec` to the volume's name in `folder`.
fn mount_volumes(api: &Api, namespace: &str, spec: &Value, folder: &Path) -> Result<()> {
    for volume in items(&spec["volumes"]) {
        let source = match (
            volume["secret"]["secretName"].as_str(),
            volume["configMap"]["name"].as_str(),
        ) {
            (Some(name), _) => format!("secrets/{name}"),
            (_, Some(name)) => format!("configmaps/{name}"),
            _ => continue,
        };
        let object = api.get(&format!("/api/v1/namespaces/{namespace}/{source}"))?;
        let folder = folder.join(text(&volume["name"]));
        std::fs::create_dir_all(&folder)?;
        for (file, data) in object["data"].as_object().into_iter().flatten() {
            let bytes = match text(&object["kind"]) {
                "Secret" => BASE64_STANDARD.decode(text(data))?,
                _ => text(data).into(),
            };
            std::fs::write(folder.join(".new"), bytes)?;
            std::fs::rename(folder.join(".new"), folder.join(file))?;
        }
    }
    Ok(())
}

impl Node {
    /// One pass of starting, probing and stopping replicas.
    pub fn reconcile(&mut self, plane: &ControlPlane) -> Result<()> {
        let list = plane
            .api()
            .get("/apis/apps/v1/deployments?labelSelector=app.kubernetes.io/managed-by")?;
        self.replicas
            .retain_mut(|replica| !replica.is_stopping || replica.process.ensure_running().is_ok());
        for replica in &mut self.replicas {
            let probe = text(
                &replica.template["spec"]["containers"][0]["readinessProbe"]["httpGet"]["path"],
            );
            replica.is_ready = http_get(replica.health_port, probe).is_ok();
            // The kubelet keeps a ConfigMap's files fresh. Tests of certificates set their own pace.
            let mut spec = replica.template["spec"].clone();
            spec["volumes"] = (items(&spec["volumes"])
                .iter()
                .filter(|it| it["secret"].is_null()))
            .cloned()
            .collect();
            _ = mount_volumes(
                plane.api(),
                text(&replica.namespace),
                &spec,
                &replica.folder,
            );
        }
        let runs = |replica: &Replica, deployment: &Value| {
            replica.namespace == deployment["metadata"]["namespace"]
                && replica.template == deployment["spec"]["template"]
        };
        let mut all_rolled_out = true;
        for deployment in items(&list["items"]) {
            let wanted = deployment["spec"]["replicas"].as_u64().unwrap_or(1) as usize;
            let current = self
                .replicas
                .iter()
                .filter(|replica| runs(replica, deployment) && !replica.is_stopping);
            let (running, ready) = (
                current.clone().count(),
                current.filter(|replica| replica.is_ready).count(),
            );
            for _ in running..if self.is_down { 0 } else { wanted } {
                let replica = self.start(plane, deployment)?;
                self.replicas.push(replica);
            }
            all_rolled_out &= ready == wanted;
            let metadata = &deployment["metadata"];
            if ready == wanted
                && (deployment["status"]["observedGeneration"] != metadata["generation"]
                    || deployment["status"]["readyReplicas"].as_u64().unwrap_or(0) != ready as u64)
            {
                let status = json!({
                    "observedGeneration": metadata["generation"],
                    "replicas": ready,
                    "updatedReplicas": ready,
                    "readyReplicas": ready,
                    "availableReplicas": ready,
                });
                let path = format!(
                    "/apis/apps/v1/namespaces/{}/deployments/{}/status",
                    text(&metadata["namespace"]),
                    text(&metadata["name"])
                );
                plane.api().send(
                    "PATCH",
                    &path,
                    "application/merge-patch+json",
                    &json!({"status": status}),
                )?;
            }
        }
        let is_outdated = |replica: &&mut Replica| {
            all_rolled_out
                && !items(&list["items"])
                    .iter()
                    .any(|deployment| runs(replica, deployment))
        };
        self.replicas
            .iter_mut()
            .filter(is_outdated)
            .for_each(Replica::stop);
        Ok(())
    }

    fn start(&mut self, plane: &ControlPlane, deployment: &Value) -> Result<Replica> {
        let (api, template) = (plane.api(), &deployment["spec"]["template"]);
        let namespace = text(&deployment["metadata"]["namespace"]);
        let (spec, container) = (&template["spec"], &template["spec"]["containers"][0]);
        let binary = self
            .images
            .get(text(&container["image"]))
            .with_context(|| format!("no image {}", container["image"]))?;

        // Its Pod must pass admission, the project's own webhooks included.
        let pod = json!({
            "metadata": {"generateName": "replica-", "labels": template["metadata"]["labels"]},
            "spec": spec,
        });
        api.post(
            &format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"),
            &pod,
        )?
        .into_body()?;
        let token = api
            .post(
                &format!(
                    "/api/v1/namespaces/{namespace}/serviceaccounts/{}/token",
                    text(&spec["serviceAccountName"])
                ),
                &json!({"spec": {}}),
            )?
            .into_body()?;

        self.started += 1;
        let folder = plane.folder().join(format!("replica-{}", self.started));
        std::fs::create_dir(&folder)?;
        plane.write_kubeconfig(&folder.join("kubeconfig"), text(&token["status"]["token"]))?;
        let mut arguments: Vec<_> = items(&container["args"])
            .iter()
            .map(|argument| text(argument).to_owned())
            .collect();
        mount_volumes(api, namespace, spec, &folder)?;
        for mount in items(&container["volumeMounts"]) {
            let local = format!("={}", folder.join(text(&mount["name"])).display());
            for argument in &mut arguments {
                *argument = argument.replace(&format!("={}", text(&mount["mountPath"])), &local);
            }
        }
        // Replicas share this machine's ports, so each named container port is mapped to a free one.
        let ports @ [webhook_port, health_port, metrics_port] = free_ports()?;
        for (name, local) in ["webhook", "health", "metrics"].into_iter().zip(ports) {
            let port = &items(&container["ports"])
                .iter()
                .find(|port| port["name"] == name)
                .context("a named port")?["containerPort"];
            let argument = arguments
                .iter_mut()
                .find(|argument| {
                    argument.ends_with(&format!("={port}"))
                        || argument.ends_with(&format!("=:{port}"))
                })
                .context("a flag for each port")?;
            *argument = argument
                .replace(&format!("=:{port}"), &format!("=127.0.0.1:{local}"))
                .replace(&format!("={port}"), &format!("={local}"));
        }
        let variable = |variable: &Value| {
            let is_namespace =
                variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace";
            (
                text(&variable["name"]).to_owned(),
                if is_namespace {
                    namespace
                } else {
                    text(&variable["value"])
                }
                .to_owned(),
            )
        };
        let mut command = Command::new(binary);
        command
            .args(arguments)
            .arg("--webhook-bind-address=127.0.0.1")
            .env_clear()
            .env("KUBECONFIG", folder.join("kubeconfig"));
        command
            .envs(items(&container["env"]).iter().map(variable))
            .envs(self.environment.clone());
        let process = Process::start(&mut command, &folder.join("log"))?;
        Ok(Replica {
            process,
            is_ready: false,
            is_stopping: false,
            namespace: namespace.into(),
            template: template.clone(),
            folder,
            webhook_port,
            health_port,
            metrics_port,
        })
    }

    /// The port of the next ready replica behind `service`.
    fn pick(&mut self, service: &Value) -> Option<u16> {
        let selector = service["spec"]["selector"].as_object()?;
        let is_selected = |replica: &&Replica| {
            replica.is_ready
                && replica.namespace == service["metadata"]["namespace"]
                && selector
                    .iter()
                    .all(|(key, value)| replica.template["metadata"]["labels"][key] == *value)
        };
        let ports: Vec<_> = self
            .replicas
            .iter()
            .filter(is_selected)
            .map(|replica| replica.webhook_port)
            .collect();
        self.connections += 1;
        ports.get(self.connections % ports.len().max(1)).copied()
    }
}

/// Serves one HTTP CONNECT from the API server. It only ever leads to a replica on loopback.
pub fn proxy(mut client: UnixStream, api: &Api, node: &std::sync::Mutex<Node>) -> Result<()> {
    let head: Vec<_> = BufReader::new(&client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let address = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .context("a CONNECT line")?;
    let services = api.get("/api/v1/services")?;
    let is_addressed = |service: &&Value| {
        let port = &service["spec"]["ports"][0];
        port["targetPort"] == "webhook"
            && address == format!("{}:{}", text(&service["spec"]["clusterIP"]), port["port"])
    };
    let port = items(&services["items"])
        .iter()
        .find(is_addressed)
        .and_then(|service| node.lock().ok()?.pick(service));
    let Some(mut server) = port.and_then(|port| TcpStream::connect(("127.0.0.1", port)).ok())
    else {
        return Ok(client.write_all(b"HTTP/1.1 503 no endpoints available\r\n\r\n")?);
    };
    server.set_nodelay(true)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });
    let _ = std::io::copy(&mut server, &mut client);
    Ok(client.shutdown(Shutdown::Both)?)
}
