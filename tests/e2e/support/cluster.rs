//! A real control plane, with a [`Node`] to run projects on.

use std::os::unix::net::UnixListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use kb_rs::cluster::{Api, ControlPlane, Process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::node::{Node, http_get, proxy};
use super::{Project, Ran, command, eventually, items, run};

const REGISTRATION: &str = "/apis/admissionregistration.k8s.io/v1";

pub struct Cluster {
    pub plane: Arc<ControlPlane>,
    node: Arc<Mutex<Node>>,
    kubelet: Option<JoinHandle<String>>,
    is_over: Arc<AtomicBool>,
    _socket_folder: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (socket, config) = (
            folder.path().join("services"),
            folder.path().join("egress.json"),
        );
        let listener = UnixListener::bind(&socket).unwrap();
        let selection = json!({
            "name": "cluster",
            "connection": {
                "proxyProtocol": "HTTPConnect",
                "transport": {"uds": {"udsName": socket}},
            },
        });
        std::fs::write(
            &config,
            json!({
                "apiVersion": "apiserver.k8s.io/v1beta1",
                "kind": "EgressSelectorConfiguration",
                "egressSelections": [selection],
            })
            .to_string(),
        )
        .unwrap();
        let egress = format!("--egress-selector-config-file={}", config.display());
        let plane = Arc::new(ControlPlane::start(&[flags, &[&egress]].concat()).unwrap());

        let (node, is_over) = (Arc::<Mutex<Node>>::default(), Arc::<AtomicBool>::default());
        let (api, routed) = (plane.api().clone(), node.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (api, node) = (api.clone(), routed.clone());
                thread::spawn(move || proxy(client, &api, &node));
            }
        });
        let (watched, managed, over) = (plane.clone(), node.clone(), is_over.clone());
        let kubelet = thread::spawn(move || {
            let mut last_error = String::new();
            while !over.load(SeqCst) {
                if let Err(error) = managed
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .reconcile(&watched)
                {
                    last_error = format!("{error:#}");
                }
                thread::sleep(Duration::from_millis(150));
            }
            last_error
        });
        Self {
            plane,
            node,
            kubelet: Some(kubelet),
            is_over,
            _socket_folder: folder,
        }
    }

    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    pub fn node(&self) -> MutexGuard<'_, Node> {
        self.node.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `line` in `project`, as this cluster's administrator.
    pub fn run_in(&self, project: &Project, line: &str) -> Ran {
        self.run_with_input(&project.root, line, "")
    }

    fn run_with_input(&self, folder: &std::path::Path, line: &str, input: &str) -> Ran {
        let mut command = command(folder, line);
        run(
            command
                .env("KUBECONFIG", self.plane.kubeconfig())
                .env("KUBECACHEDIR", self.plane.folder().join("cache")),
            input,
        )
    }

    pub fn kubectl(&self, arguments: &str) -> Ran {
        self.run_with_input(self.plane.folder(), &format!("kubectl {arguments}"), "")
    }

    /// `kubectl <arguments> -f -`, given `manifest`.
    pub fn feed(&self, arguments: &str, manifest: impl ToString) -> Ran {
        self.run_with_input(
            self.plane.folder(),
            &format!("kubectl {arguments} -f -"),
            &manifest.to_string(),
        )
    }

    /// Waits until the API server serves every CRD that it has.
    #[track_caller]
    pub fn wait_for_crds(&self) {
        self.kubectl("wait --for condition=established crd --all")
            .ok();
    }

    /// What `kubectl get <arguments>` finds.
    #[track_caller]
    pub fn get(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {arguments} -o json")).ok()).unwrap()
    }

    /// Builds `project`, and makes the result available as the image `<name>:<tag>`.
    #[track_caller]
    pub fn load_image(&self, project: &Project, tag: &str) {
        let copy = self.plane.folder().join(format!("{}-{tag}", project.name));
        // By another process: a file that this one had open for writing could not yet be run.
        run(
            command(&project.root, "cp").arg(project.build()).arg(&copy),
            "",
        )
        .ok();
        self.node()
            .images
            .insert(format!("{}:{tag}", project.name), copy);
    }

    /// Builds `project`, applies `config/default`, and waits until its webhooks are called.
    #[track_caller]
    pub fn install(&self, project: &Project) {
        self.load_image(project, "latest");
        self.run_in(project, "kubectl apply -k config/default").ok();
        self.wait_for_webhooks(2);
    }

    /// Waits for `replicas` to be ready, and for the API server to trust them.
    #[track_caller]
    pub fn wait_for_webhooks(&self, replicas: usize) {
        eventually("the replicas", || {
            self.node()
                .replicas
                .iter()
                .filter(|replica| replica.is_ready && !replica.is_stopping)
                .count()
                == replicas
        });
        eventually("every caBundle", || {
            self.registered()
                .iter()
                .all(|webhook| webhook["clientConfig"]["caBundle"].is_string())
        });
        self.api().wait_for_admission().unwrap();
    }

    /// The webhooks that projects have registered, mutators first.
    pub fn registered(&self) -> Vec<Value> {
        let list = |phase| {
            self.api().get(&format!("{REGISTRATION}/{phase}webhookconfigurations?labelSelector=app.kubernetes.io/name")).unwrap()
        };
        ["mutating", "validating"]
            .map(list)
            .iter()
            .flat_map(|list| items(&list["items"]))
            .flat_map(|configuration| items(&configuration["webhooks"]))
            .cloned()
            .collect()
    }

    /// The sum, over replicas, of the metric samples whose line starts with `series`.
    pub fn metric(&self, series: &str) -> f64 {
        let pages: Vec<_> = self
            .node()
            .replicas
            .iter()
            .map(|replica| http_get(replica.metrics_port, "/metrics").unwrap())
            .collect();
        let samples = pages
            .iter()
            .flat_map(|page| page.lines())
            .filter(|line| line.starts_with(series));
        samples
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Everything that the running replicas have logged.
    pub fn logs(&self) -> String {
        self.node()
            .replicas
            .iter()
            .map(|replica| replica.process.log())
            .collect()
    }

    /// Runs the named controllers of kube-controller-manager until the result is dropped.
    pub fn run_controllers(&self, controllers: &str) -> Process {
        let line = format!(
            "kube-controller-manager --leader-elect=false --secure-port=0 --use-service-account-credentials --controllers={controllers} --kubeconfig"
        );
        Process::start(
            command(self.plane.folder(), &line).arg(self.plane.kubeconfig()),
            &self.plane.folder().join("controllers.log"),
        )
        .unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.is_over.store(true, SeqCst);
        let last_error = self
            .kubelet
            .take()
            .and_then(|kubelet| kubelet.join().ok())
            .unwrap_or_default();
        if thread::panicking() {
            eprintln!(
                "the node's last error: {last_error}\nthe replicas' logs:\n{}",
                self.logs()
            );
        }
        self.node().replicas.clear();
    }
}

/// A Pod with one container.
pub fn pod(name: &str, image: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [{"name": "app", "image": image}]},
    })
}

/// A Deployment with one container.
pub fn deployment(name: &str, image: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod(name, image)["spec"]});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

/// The CRD called `name`, which is the plural and the group.
pub fn namespaced_crd(name: &str, kind: &str, versions: Value) -> Value {
    let (plural, group) = name.split_once('.').unwrap();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    })
}
