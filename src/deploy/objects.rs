//! What deploying needs to know of Kubernetes' objects. They are kept as JSON, so that all that an
//! overlay adds reaches the cluster.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{labels, text};
use crate::model::bundle::{Member, ROSTER_ANNOTATION, Roster};
use crate::model::webhook::Webhook;
use crate::project::policy::PolicyFile;

/// The label by which a project's objects are found, whatever installed them.
pub(super) const NAME_LABEL: &str = "app.kubernetes.io/name";
pub(super) const CONFIGURATIONS: &str =
    "mutatingwebhookconfigurations,validatingwebhookconfigurations";
/// The paths that a replica must serve, with `/old=/new` for one that is about to change, and
/// `/bundle+/member` for each handler of a bundle.
pub(super) const PATHS_VARIABLE: &str = "KB_REGISTERED_PATHS";
pub(super) const CONVERTER: &str = "/spec/conversion/webhook/clientConfig";

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Names one object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub(super) api_version: String,
    pub(super) kind: String,
    /// Empty for a cluster-scoped object.
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Reference {
    pub(super) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [api_version, kind, namespace, name] =
            [api_version, kind, namespace, name].map(String::from);
        Self {
            api_version,
            kind,
            namespace,
            name,
        }
    }

    pub(super) fn of(object: &Value) -> Self {
        let [namespace, name] = ["namespace", "name"].map(|field| text(&object["metadata"][field]));
        Self::new(
            text(&object["apiVersion"]),
            text(&object["kind"]),
            namespace,
            name,
        )
    }

    /// The object among `objects` that this names.
    pub(super) fn find<'a>(&self, objects: &'a [Value]) -> Option<&'a Value> {
        objects.iter().find(|object| Self::of(object) == *self)
    }

    /// As much of the object as kubectl needs to find it.
    pub(super) fn stub(&self) -> Value {
        let metadata = json!({"name": self.name, "namespace": self.namespace});
        json!({"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata})
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(
            formatter,
            "{} {}{slash}{}",
            self.kind, self.namespace, self.name
        )
    }
}

pub(super) fn is_configuration(object: &Value) -> bool {
    text(&object["kind"]).ends_with("WebhookConfiguration")
}

/// The webhooks of a configuration.
pub(super) fn webhooks(configuration: &Value) -> Result<Vec<Webhook>> {
    let parsed = items(&configuration["webhooks"])
        .iter()
        .map(Webhook::deserialize);
    (parsed.collect::<Result<_, _>>())
        .with_context(|| format!("cannot read {}", Reference::of(configuration)))
}

/// The handlers that a `webhook` of `configuration` is the bundle of. None if it is no bundle.
pub(super) fn members_of(configuration: &Value, webhook: &Value) -> Vec<Member> {
    let roster = text(&configuration["metadata"]["annotations"][ROSTER_ANNOTATION]);
    let mut roster: Roster = serde_json::from_str(roster).unwrap_or_default();
    roster.remove(text(&webhook["name"])).unwrap_or_default()
}

/// The JSON Pointer of each `clientConfig` in a configuration or a CRD.
pub(super) fn client_configs(object: &Value) -> Vec<String> {
    let of_webhooks =
        (0..items(&object["webhooks"]).len()).map(|at| format!("/webhooks/{at}/clientConfig"));
    let converter = object.pointer(CONVERTER).map(|_| CONVERTER.to_owned());
    of_webhooks.chain(converter).collect()
}

/// The Deployment that runs a project's server, and the Services in front of it.
#[derive(Clone, Debug)]
pub(super) struct Server {
    pub deployment: Value,
    services: Vec<Reference>,
    container: usize,
}

impl Server {
    /// `deployment` as a server, if it is one of `project`, or if that is empty, of any. An overlay may have renamed anything in it.
    pub fn new(deployment: &Value, project: &str, objects: &[Value]) -> Option<Self> {
        let template = &deployment["spec"]["template"];
        let serves = |container: &Value| {
            items(&container["args"])
                .iter()
                .any(|it| text(it).starts_with("--webhook-port"))
                || items(&container["ports"])
                    .iter()
                    .any(|it| it["name"] == "webhook")
        };
        let container = items(&template["spec"]["containers"])
            .iter()
            .position(serves)?;
        let pod_labels = labels(template);
        let selects = |service: &&Value| {
            let selector = service["spec"]["selector"].as_object();
            (service["kind"] == "Service"
                && service["metadata"]["namespace"] == deployment["metadata"]["namespace"])
                && selector.is_some_and(|all| {
                    all.iter()
                        .all(|(key, value)| template["metadata"]["labels"][key] == *value)
                })
        };
        let is_named = [&pod_labels, &labels(deployment)]
            .iter()
            .any(|it| it.get(NAME_LABEL).is_some_and(|it| it == project));
        (deployment["kind"] == "Deployment" && (is_named || project.is_empty())).then(|| Self {
            deployment: deployment.clone(),
            services: objects.iter().filter(selects).map(Reference::of).collect(),
            container,
        })
    }

    pub fn reference(&self) -> Reference {
        Reference::of(&self.deployment)
    }

    pub fn container(&self) -> &Value {
        &self.deployment["spec"]["template"]["spec"]["containers"][self.container]
    }

    pub fn container_mut(&mut self) -> &mut Value {
        &mut self.deployment["spec"]["template"]["spec"]["containers"][self.container]
    }

    /// The value of an environment variable, if the manifest gives it one.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let mut variables = items(&self.container()["env"]).iter();
        variables.find(|it| it["name"] == name)?["value"].as_str()
    }

    /// Whether a `clientConfig` leads to this server.
    pub fn answers(&self, client_config: &Value) -> bool {
        let [namespace, name] =
            ["namespace", "name"].map(|field| text(&client_config["service"][field]));
        (self.services.iter()).any(|it| it.namespace == namespace && it.name == name)
    }

    /// The pointer and value of each `clientConfig` in `object` that leads to this server.
    pub fn callers<'a>(&self, object: &'a Value) -> Vec<(String, &'a Value)> {
        let with_value = |pointer: String| Some((object.pointer(&pointer)?, pointer));
        let configs = client_configs(object).into_iter().filter_map(with_value);
        let ours = configs.filter(|(config, _)| self.answers(config));
        ours.map(|(config, pointer)| (pointer, config)).collect()
    }

    /// The value of an argument such as `--policy=`.
    fn argument(&self, flag: &str) -> Option<&str> {
        (items(&self.container()["args"]).iter()).find_map(|it| text(it).strip_prefix(flag))
    }

    /// The volume that is mounted at `folder`.
    fn volume_at(&self, folder: &str) -> Option<&Value> {
        let mount = items(&self.container()["volumeMounts"])
            .iter()
            .find(|it| it["mountPath"] == folder)?;
        let volumes = items(&self.deployment["spec"]["template"]["spec"]["volumes"]);
        volumes.iter().find(|it| it["name"] == mount["name"])
    }

    /// The ConfigMap that holds the policy.
    pub fn policy_map(&self) -> Option<Reference> {
        let (folder, _) = self.argument("--policy=")?.rsplit_once('/')?;
        let name = self.volume_at(folder)?["configMap"]["name"].as_str()?;
        Some(Reference::new(
            "v1",
            "ConfigMap",
            &self.reference().namespace,
            name,
        ))
    }

    /// The policy that it reads, if its ConfigMap is among `objects`.
    pub fn policy(&self, objects: &[Value]) -> Result<Option<PolicyFile>> {
        let Some(map) = self.policy_map().and_then(|it| it.find(objects)) else {
            return Ok(None);
        };
        let key = self
            .argument("--policy=")
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or_default();
        let name = Reference::of(map);
        let text = map["data"][key].as_str().with_context(|| {
            format!(
                "the {name} has no key {key}; give its file as `{key}=YOUR_FILE` under `files:`"
            )
        })?;
        Ok(Some(PolicyFile {
            name: format!("{name}, {key}"),
            text: text.into(),
        }))
    }

    /// The Secret that holds the serving certificate.
    pub fn certificate_secret(&self) -> Option<Reference> {
        let mounted = || {
            self.volume_at(self.argument("--webhook-cert-path=")?)?["secret"]["secretName"].as_str()
        };
        let name = mounted().or(self.variable("KB_CERT_SECRET"))?;
        Some(Reference::new(
            "v1",
            "Secret",
            &self.reference().namespace,
            name,
        ))
    }

    /// The command that shows what its replicas log.
    pub fn logs_command(&self) -> String {
        let Reference {
            namespace, name, ..
        } = self.reference();
        format!("kubectl -n {namespace} logs --all-pods deployment/{name}")
    }
}

/// The path that a `clientConfig` calls. The API server sends none with a trailing slash.
pub(super) fn path_of(client_config: &Value) -> &str {
    match text(&client_config["service"]["path"]).trim_end_matches('/') {
        "" => "/",
        path => path,
    }
}

/// Whether both objects have the label `key`, with the same value.
pub(super) fn same_label(a: &Value, b: &Value, key: &str) -> bool {
    let [a, b] = [a, b].map(|it| &it["metadata"]["labels"][key]);
    a.is_string() && a == b
}
