//! The memory that `try` and the project's binary need together.

use std::fs;

use super::hanging::Hanging;
use super::list;
use crate::support::documents;

/// Short, since defaults and bookkeeping weigh most on short objects.
fn deployment(number: usize) -> String {
    format!(
        "---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-{number}
  namespace: shop
  labels:
    rule: replicas
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web-{number}
  template:
    metadata:
      labels:
        app: web-{number}
    spec:
      containers:
      - name: web
        image: example.com/web:{number}
"
    )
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
    let manifests: String = (0..6000).map(deployment).collect();
    let mut stored = documents(&manifests);
    for (number, object) in stored.iter_mut().enumerate() {
        object["metadata"]["uid"] = format!("{number:036}").into();
    }
    let baseline = peak("-q", &deployment(0));
    for (flags, text) in [("-q", manifests), ("-o json", list(&stored))] {
        let (needed, size) = (peak(flags, &text).saturating_sub(baseline), text.len());
        assert!(needed <= 4 * size, "{flags}: {needed} bytes for {size}");
    }
}
