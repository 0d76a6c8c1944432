//! `kb-rs audit` on many Pods. Storing them would take minutes, so a script stands in for kubectl.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{PROJECT, pod_to, within};
use crate::support::{Project, Ran, assert_contains, command, run};

const PAGE: usize = 100;

/// Before the last page, it notes the peak memory of kb-rs and its children.
const KUBECTL: &str = r#"#!/bin/sh
cd "$(dirname "$0")" || exit
case "$*" in
*"config view"*) echo '{"contexts": [{"name": "large"}]}' ;;
*" /apis") echo '{}' ;;
*" /api/v1") echo '{"resources": [{"name": "pods", "kind": "Pod", "namespaced": true, "verbs": ["list"]}]}' ;;
*/pods\?*continue=last)
  grep -hs VmHWM "/proc/$PPID/status" $(grep -lsE "^PPid:\s$PPID$" /proc/[0-9]*/status) > peaks
  sleep 0.6 # A bar shows after half a second.
  cat page-last ;;
*/pods\?*) cat "page-${4##*=}" ;;
*\?*) echo '{"items": []}' ;;
*/namespaces/shop) echo '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}' ;;
*/serviceaccounts/default) echo '{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "shop"}}' ;;
*) echo "Error from server (NotFound)" >&2; exit 1 ;;
esac
"#;

/// A cluster of Pods that all break a rule and have one owner.
struct Pods {
    folder: Project,
    /// Of their JSON, in bytes.
    size: usize,
}

impl Pods {
    fn new(count: usize) -> Self {
        let (folder, mut size) = (Project::empty("large"), 0);
        folder.write("kubectl", KUBECTL);
        fs::set_permissions(
            folder.root.join("kubectl"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        let pod = |number| {
            let mut pod = within("shop", pod_to("name-namespace"));
            let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "web", "controller": true});
            pod["metadata"]["name"] = format!("web-{number:06}").into();
            pod["metadata"]["uid"] = format!("{number:036}").into();
            pod["metadata"]["ownerReferences"] = json!([owner]);
            // As large as a real Pod with its status and field managers.
            pod["metadata"]["annotations"] = json!({"padding": "x".repeat(6000)});
            pod
        };
        // The last page has one Pod, so that the bar moves after the pause.
        let token = |start| match start {
            0 => String::new(),
            _ if start == count => "last".into(),
            _ => format!("{start}"),
        };
        for start in (0..=count).step_by(PAGE) {
            let items = Vec::from_iter((start..=count).take(PAGE).map(pod));
            let next = (start < count).then(|| token(start + PAGE));
            let metadata =
                json!({"continue": next, "remainingItemCount": count + 1 - start - items.len()});
            let page = json!({"apiVersion": "v1", "kind": "PodList", "metadata": metadata, "items": items}).to_string();
            size += page.len();
            folder.write(&format!("page-{}", token(start)), page);
        }
        Self { folder, size }
    }

    fn run(&self, line: &str) -> Ran {
        let kubectl = self.folder.root.join("kubectl");
        run(command(&PROJECT, line).env("KUBECTL", kubectl), "")
    }

    /// In bytes.
    fn peak(&self) -> usize {
        let peaks = self.folder.read("peaks");
        assert!(
            peaks.lines().count() == 4,
            "kb-rs, its two servers and the script: {peaks}"
        );
        let numbers = peaks.split_whitespace().flat_map(str::parse::<usize>);
        numbers.sum::<usize>() * 1024
    }
}

#[test]
fn audit_needs_no_more_memory_for_more_pods() {
    let [few, many] = [500, 3000].map(|count| {
        let pods = Pods::new(count);
        let ran = pods.run("kb-rs audit").exits(1);
        let summary = format!("Tried {} objects. Findings: 1 breaking a rule", count + 1);
        assert_contains(&ran.stdout, &summary);
        assert!(!ran.stderr.contains("pods ["), "a bar: {}", ran.stderr);
        pods
    });
    let (growth, added) = (many.peak().saturating_sub(few.peak()), many.size - few.size);
    assert!(growth < added / 5, "{growth} bytes more for {added}");
}

#[test]
fn a_terminal_shows_a_bar_and_then_loses_it() {
    needs!("script");
    let ran = Pods::new(PAGE).run("script -qec 'kb-rs audit' /dev/null");
    let (shown, bar) = (ran.exits(1).stdout, "pods [####################] 100%");
    assert_contains(&shown, bar);
    let after = shown.rsplit(bar).next().unwrap();
    assert_contains(after, &format!("\r{}\r", " ".repeat(bar.len())));
}
