//! The memory that `try` and the project's binary need together.

use std::fs;

use serde_json::json;

use super::hanging::Hanging;
use super::{labelled, list, within};
use crate::support::documents;

/// Short, since defaults and bookkeeping weigh most on short objects. Most are PodTemplates, which
/// take as much memory as Deployments but are much quicker to try, having no Pods.
fn manifest(number: usize) -> String {
    let template = json!({
        "metadata": {"labels": {"app": format!("web-{number}"), "tier": "front-end"}},
        "spec": {"containers": [{"name": "web", "image": format!("example.com/web:{number}")}]},
    });
    let labels = json!({"rule": "replicas", "app.kubernetes.io/part-of": "shop"});
    let mut object = within(
        "shop",
        labelled("PodTemplate", &format!("web-{number}"), labels),
    );
    object["metadata"]["annotations"] = json!({"example.com/owner": "the shop's web team"});
    if number.is_multiple_of(20) {
        (object["apiVersion"], object["kind"]) = ("apps/v1".into(), "Deployment".into());
        object["spec"] = json!({"replicas": 2, "template": template});
    } else {
        object["template"] = template;
    }
    format!("---\n{}", kb_rs::yaml::write(&object).unwrap())
}

/// In bytes.
fn peak(flags: &str, manifests: &str) -> usize {
    let mut run = Hanging::after(flags, manifests);
    let peaks = [run.kb_rs.child().id(), run.server].map(|id| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        let kibibytes = rest.split_whitespace().next().unwrap();
        kibibytes.parse::<usize>().unwrap() * 1024
    });
    peaks.iter().sum()
}

#[test]
fn try_needs_at_most_four_times_the_size_of_its_input() {
    let manifests: String = (0..6000).map(manifest).collect();
    let mut stored = documents(&manifests);
    for (number, object) in stored.iter_mut().enumerate() {
        object["metadata"]["uid"] = format!("{number:036}").into();
    }
    let baseline = peak("-q", &manifest(0));
    for (flags, text) in [("-q", manifests), ("-o json", list(&stored))] {
        let (needed, size) = (peak(flags, &text).saturating_sub(baseline), text.len());
        assert!(needed <= 4 * size, "{flags}: {needed} bytes for {size}");
    }
}
