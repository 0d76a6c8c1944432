//! Sending objects of any kind to the real API server, as strictly as kubectl does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kb_rs::cluster::{Api, Reply};
use serde_json::Value;

use crate::inner_loop::list;
use crate::inner_loop::running::Dev;
use crate::support::{command, items, run};

pub struct Real {
    pub api: Api,
    /// The minor version of its release.
    pub minor: u32,
    kubeconfig: PathBuf,
    /// Discovery's entry for each `apiVersion` and `kind` that can be created, but for reviews.
    pub kinds: BTreeMap<(String, String), Value>,
}

pub fn kind_of(object: &Value) -> (String, String) {
    let text = |name| object[name].as_str().unwrap_or_default().to_owned();
    (text("apiVersion"), text("kind"))
}

fn root(api_version: &str) -> String {
    let folder = if api_version == "v1" { "api" } else { "apis" };
    format!("/{folder}/{api_version}")
}

impl Real {
    pub fn discover(dev: &mut Dev) -> Self {
        let (api, kubeconfig) = (dev.api(), dev.kubeconfig());
        let groups = api.get("/apis").unwrap();
        let api_versions = (items(&groups["groups"]).iter())
            .flat_map(|group| items(&group["versions"]))
            .filter_map(|version| version["groupVersion"].as_str())
            .filter(|name| !name.starts_with("admissionregistration."))
            .filter(|name| !name.starts_with("auth"))
            .chain(["v1"]);
        let mut kinds = BTreeMap::new();
        for api_version in api_versions {
            // A new CRD's group is listed a moment before it is served.
            let list = api.get(&root(api_version)).unwrap_or_default();
            for resource in items(&list["resources"]) {
                let is_whole = !resource["name"].as_str().unwrap().contains('/');
                if is_whole && items(&resource["verbs"]).contains(&"create".into()) {
                    let kind = resource["kind"].as_str().unwrap();
                    kinds.insert((api_version.to_owned(), kind.to_owned()), resource.clone());
                }
            }
        }
        Self {
            minor: api.minor_version().unwrap(),
            api,
            kubeconfig,
            kinds,
        }
    }

    fn collection(&self, object: &Value) -> String {
        let kind = kind_of(object);
        let resource = &self.kinds[&kind];
        let namespace = object["metadata"]["namespace"]
            .as_str()
            .unwrap_or("default");
        let scope = match resource["namespaced"] == true {
            true => format!("/namespaces/{namespace}"),
            false => String::new(),
        };
        format!(
            "{}{scope}/{}",
            root(&kind.0),
            resource["name"].as_str().unwrap()
        )
    }

    pub fn create(&self, object: &Value) -> Reply {
        let path = self.collection(object) + "?fieldValidation=Strict";
        self.api.post(&path, object).unwrap()
    }

    pub fn dry_run(&self, object: &Value) -> Reply {
        let path = self.collection(object) + "?fieldValidation=Strict&dryRun=All";
        self.api.post(&path, object).unwrap()
    }

    /// Runs `kubectl apply` on `objects`, and gives its complaints.
    pub fn apply(&self, objects: &[Value]) -> String {
        let folder = self.kubeconfig.parent().unwrap();
        let mut kubectl = command(
            folder,
            "kubectl apply --validate=false --cache-dir cache -f -",
        );
        run(kubectl.env("KUBECONFIG", &self.kubeconfig), &list(objects)).stderr
    }

    /// As `kubectl replace` does it.
    pub fn replace(&self, object: &Value) -> Reply {
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = format!("{}/{name}", self.collection(object));
        let mut object = object.clone();
        object["metadata"]["resourceVersion"] =
            self.api.get(&path).unwrap()["metadata"]["resourceVersion"].take();
        let path = path + "?fieldValidation=Strict";
        self.api
            .send("PUT", &path, "application/json", &object)
            .unwrap()
    }
}
