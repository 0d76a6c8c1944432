//! Writes the AdmissionReview that the API server would send.

use kube::core::GroupVersionKind;
use serde_json::{Value, json};

use super::kinds::{Plurals, kind_of};
use crate::handler::Operation;

/// What a test has said about its requests.
#[derive(Default)]
pub(super) struct Circumstances {
    pub(super) user: Option<(String, Vec<String>)>,
    pub(super) name: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) resource: Option<Value>,
    pub(super) subresource: Option<String>,
    pub(super) dry_run: bool,
}

impl Circumstances {
    /// `object` and `old_object` are null where the operation has none.
    pub(super) fn review(
        &self,
        plurals: &Plurals,
        operation: Operation,
        mut object: Value,
        mut old_object: Value,
    ) -> Value {
        if let Some(namespace) = &self.namespace
            && operation != Operation::Connect
        {
            for object in [&mut object, &mut old_object]
                .into_iter()
                .filter(|object| object.is_object())
            {
                object["metadata"]["namespace"] = namespace.as_str().into();
            }
        }
        let subject = if object.is_null() {
            &old_object
        } else {
            &object
        };
        let kind = kind_of(subject);
        let (resource, subresource) = usual_resource(&kind, plurals);
        let given = |ours: &Option<String>, key: &str| {
            json!(ours.as_deref().or(subject["metadata"][key].as_str()))
        };
        let anyone = (
            "test-user".to_owned(),
            vec!["system:authenticated".to_owned()],
        );
        let (username, groups) = self.user.as_ref().unwrap_or(&anyone);
        json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": {
                "uid": "00000000-0000-4000-8000-000000000000",
                "kind": kind,
                "resource": self.resource.as_ref().unwrap_or(&resource),
                "subResource": self.subresource.as_deref().or(subresource),
                "name": given(&self.name, "name"),
                "namespace": given(&self.namespace, "namespace"),
                "operation": operation,
                "userInfo": {"username": username, "groups": groups},
                "object": object,
                "oldObject": old_object,
                "dryRun": self.dry_run,
                "options": self.options(operation),
            },
        })
    }

    fn options(&self, operation: Operation) -> Value {
        let kind = match operation {
            Operation::Create => "CreateOptions",
            Operation::Update => "UpdateOptions",
            Operation::Delete => "DeleteOptions",
            Operation::Connect => return Value::Null,
        };
        json!({"apiVersion": "meta.k8s.io/v1", "kind": kind, "dryRun": self.dry_run.then_some(["All"])})
    }
}

/// The resource and subresource that objects of `kind` are usually sent to.
fn usual_resource(kind: &GroupVersionKind, plurals: &Plurals) -> (Value, Option<&'static str>) {
    let (group, plural, subresource) = match (kind.group.as_str(), kind.kind.as_str()) {
        ("", "PodExecOptions") => ("", "pods", "exec"),
        ("", "PodAttachOptions") => ("", "pods", "attach"),
        ("", "PodPortForwardOptions") => ("", "pods", "portforward"),
        ("", "PodProxyOptions") => ("", "pods", "proxy"),
        ("", "NodeProxyOptions") => ("", "nodes", "proxy"),
        ("", "ServiceProxyOptions") => ("", "services", "proxy"),
        ("", "Binding") => ("", "pods", "binding"),
        ("policy", "Eviction") => ("", "pods", "eviction"),
        ("authentication.k8s.io", "TokenRequest") => ("", "serviceaccounts", "token"),
        ("autoscaling", "Scale") => ("apps", "deployments", "scale"),
        _ => {
            return (
                resource(&kind.group, &kind.version, &plurals.of(kind)),
                None,
            );
        }
    };
    (resource(group, "v1", plural), Some(subresource))
}

pub(super) fn resource(group: &str, version: &str, plural: &str) -> Value {
    json!({"group": group, "version": version, "resource": plural})
}
