//! Defaults of Pod specs.

use serde_json::{Value, json};

use super::super::edit::{CONTAINERS, Edit};
use super::image::pull_policy;
use super::{core, inherit, round_up};

/// What both Pods and templates get.
pub(super) fn spec(spec: &mut Value) {
    spec.fill("dnsPolicy", "ClusterFirst");
    spec.fill("restartPolicy", "Always");
    spec.fill("securityContext", json!({}));
    spec.fill("terminationGracePeriodSeconds", 30);
    spec.fill("schedulerName", "default-scheduler");
    spec.fill("serviceAccountName", spec["serviceAccount"].clone());
    spec.put("serviceAccount", spec["serviceAccountName"].clone());
    spec.each(CONTAINERS, container);
    spec.each("volumes.*", volume);
    round_up(spec, "overhead");
    round_up(spec, "resources.limits|requests");
}

/// What Pods get and templates do not.
pub(super) fn pod_only(spec: &mut Value) {
    spec.fill("enableServiceLinks", true);
    spec.each("containers|initContainers.*.resources", |resources| {
        inherit(resources, "requests", "limits");
    });
    if spec["hostNetwork"] == true {
        spec.each("containers|initContainers.*.ports.*", |port| {
            port.fill("hostPort", port["containerPort"].clone());
        });
    }
    if spec["terminationGracePeriodSeconds"]
        .as_i64()
        .is_some_and(i64::is_negative)
    {
        spec.put("terminationGracePeriodSeconds", 1);
    }
}

fn container(container: &mut Value) {
    if !container.has("imagePullPolicy") {
        container.put("imagePullPolicy", pull_policy(container.text("image")));
    }
    container.fill("terminationMessagePath", "/dev/termination-log");
    container.fill("terminationMessagePolicy", "File");
    container.fill("ports.*.protocol", "TCP");
    container.each("env.*.valueFrom", |source| {
        source.fill("fieldRef.apiVersion", "v1");
        source.fill("fileKeyRef.optional", false);
    });
    round_up(container, "resources.limits|requests");
    let http_get = |request: &mut Value| {
        request.fill("path", "/");
        request.fill("scheme", "HTTP");
    };
    container.each("lifecycle.postStart|preStop.httpGet", http_get);
    container.each("livenessProbe|readinessProbe|startupProbe", |probe| {
        probe.fill("timeoutSeconds|successThreshold", 1);
        probe.fill("periodSeconds", 10);
        probe.fill("failureThreshold", 3);
        probe.fill("grpc.service", "");
        probe.each("httpGet", http_get);
    });
}

fn volume(volume: &mut Value) {
    if volume
        .entries("")
        .all(|(key, source)| key == "name" || source.is_null())
    {
        volume.make("emptyDir");
    }
    volume.fill("secret|configMap|downwardAPI|projected.defaultMode", 0o644);
    volume.fill("downwardAPI.items.*.fieldRef.apiVersion", "v1");
    volume.each("projected.sources.*", |source| {
        source.fill("downwardAPI.items.*.fieldRef.apiVersion", "v1");
        source.fill("serviceAccountToken.expirationSeconds", 3600);
    });
    volume.each("ephemeral.volumeClaimTemplate.spec", core::claim_spec);
    volume.each("image", |image| {
        image.fill("pullPolicy", pull_policy(image.text("reference")));
    });
    volume_source(volume);
}

/// The sources that Pods' volumes and PersistentVolumes share.
pub(super) fn volume_source(source: &mut Value) {
    source.fill("hostPath.type", "");
    source.fill("iscsi.iscsiInterface", "default");
    source.each("rbd", |rbd| {
        rbd.fill("pool", "rbd");
        rbd.fill("user", "admin");
        rbd.fill("keyring", "/etc/ceph/keyring");
    });
    source.each("azureDisk", |disk| {
        disk.fill("cachingMode", "ReadWrite");
        disk.fill("fsType", "ext4");
        disk.fill("readOnly", false);
        disk.fill("kind", "Shared");
    });
    source.each("scaleIO", |volume| {
        volume.fill("storageMode", "ThinProvisioned");
        volume.fill("fsType", "xfs");
    });
}
