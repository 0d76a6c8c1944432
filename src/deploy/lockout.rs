//! Finding the Pods that a node needs before any webhook can run on it.
//!
//! If a fail-closed webhook sees them, a cluster whose nodes were all replaced never recovers: the
//! webhook waits for the network plugin, and the network plugin for the webhook.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::kubectl::Kubectl;
use super::objects::{Reference, items, webhooks};
use super::release::Release;
use crate::input::{labels, text};
use crate::model::catalogue::built_in;
use crate::model::names::Label;
use crate::model::rule::Operation;
use crate::model::selector::Selector;
use crate::model::webhook::Webhook;
use crate::simulate::conditions::{Condition, Truth, Variables};

/// A cluster's DaemonSets, and the Namespaces that they are in.
#[derive(Default)]
pub struct NodeAgents {
    pub(super) daemon_sets: Vec<Value>,
    pub(super) namespaces: Vec<Value>,
}

impl NodeAgents {
    /// Reads them, unless no webhook of `release` could block a Pod.
    pub fn read(kubectl: &Kubectl, release: &Release) -> Result<Self> {
        Self::read_for(kubectl, &release.configurations)
    }

    pub(super) fn read_for(kubectl: &Kubectl, configurations: &[Value]) -> Result<Self> {
        if blockers(configurations)?.is_empty() {
            return Ok(Self::default());
        }
        let list = |resource| (kubectl.list(resource, "")).context("cannot check for a lock-out");
        Ok(Self {
            daemon_sets: list("daemonsets")?,
            namespaces: list("namespaces")?,
        })
    }
}

/// The webhooks that refuse new Pods while they are down.
fn blockers(configurations: &[Value]) -> Result<Vec<Webhook>> {
    let pods = built_in("pods");
    let mut all = configurations
        .iter()
        .map(webhooks)
        .collect::<Result<Vec<_>>>()?
        .concat();
    all.retain(|it| {
        !it.fails_open()
            && (it.rules.iter())
                .any(|rule| rule.has_operation(Operation::Create) && rule.names(pods))
    });
    Ok(all)
}

/// Whether it has the priority for that, or installs a network plugin.
fn is_node_critical(pod: &Value) -> bool {
    let is_plugin_folder = |volume: &Value| {
        text(&volume["hostPath"]["path"])
            .split('/')
            .any(|it| it == "cni")
    };
    pod["spec"]["priorityClassName"] == "system-node-critical"
        || items(&pod["spec"]["volumes"]).iter().any(is_plugin_folder)
}

fn is_called(webhook: &Webhook, pod: &Value, namespace: &Value) -> bool {
    let selects = |selector: &Option<Selector>, object| {
        selector
            .as_ref()
            .is_none_or(|it| it.matches(&labels(object)))
    };
    let request = json!({
        "operation": "CREATE",
        "namespace": namespace["metadata"]["name"],
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "userInfo": {"username": "system:serviceaccount:kube-system:daemon-set-controller"},
    });
    let variables = Variables::new(&request, pod, &Value::Null);
    let mut conditions = webhook.match_conditions.iter().flat_map(Condition::new);
    (selects(&webhook.namespace_selector, namespace) && selects(&webhook.object_selector, pod))
        && !conditions.any(|it| it.evaluate(&variables) == Truth::Is(false))
}

/// How the webhooks of `release` could lock the cluster, and the fix, if they could. `exempt` are
/// the namespaces that `PROJECT` lists.
pub fn lock_outs(
    release: &Release,
    agents: &NodeAgents,
    exempt: &[Label],
) -> Result<Option<String>> {
    Ok(
        find(&release.configurations, agents, exempt)?
            .map(|(cause, fix)| format!("{cause}; {fix}")),
    )
}

/// The cause and the fix.
pub(super) fn find(
    configurations: &[Value],
    agents: &NodeAgents,
    exempt: &[Label],
) -> Result<Option<(String, String)>> {
    let blockers = blockers(configurations)?;
    let (mut culprits, mut victims, mut namespaces) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for daemon_set in &agents.daemon_sets {
        let (pod, reference) = (&daemon_set["spec"]["template"], Reference::of(daemon_set));
        let namespace =
            Reference::new("v1", "Namespace", "", &reference.namespace).find(&agents.namespaces);
        let Some(namespace) = namespace.filter(|_| is_node_critical(pod)) else {
            continue;
        };
        for webhook in blockers.iter().filter(|it| is_called(it, pod, namespace)) {
            culprits.insert(webhook.name.clone());
            victims.insert(format!("{}/{}", reference.namespace, reference.name));
            namespaces.insert(reference.namespace.clone());
        }
    }
    if victims.is_empty() {
        return Ok(None);
    }
    let listed = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
    let cause = format!(
        "new nodes need the Pods of {}, which {} would refuse while the server is down, so the \
         cluster could not recover from losing its nodes",
        listed(victims),
        listed(culprits),
    );
    namespaces.retain(|name| exempt.iter().all(|it| **it != **name));
    let fix = if namespaces.is_empty() {
        "`PROJECT` exempts that namespace, so deploy again, and add it to any `+kb-rs:exempt` marker".into()
    } else {
        let all: Vec<_> = exempt
            .iter()
            .map(Label::to_string)
            .chain(namespaces)
            .collect();
        format!(
            "run `kb-rs edit --exempt-namespaces {}`, then deploy",
            all.join(",")
        )
    };
    Ok(Some((cause, fix)))
}
