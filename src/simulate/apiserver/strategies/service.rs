//! A Service's addresses and node ports, in a cluster that has only IPv4.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::super::Draw;
use super::super::edit::Edit;

pub(super) fn prepare(service: &mut Value, old: Option<&Value>, draw: Draw) {
    let spec = service.make("spec");
    let old = old.map(|old| &old["spec"]);
    // The policy counts only if the update states it.
    let prefers_two = spec["ipFamilyPolicy"] == "PreferDualStack";
    if let Some(old) = old {
        keep_allocated(spec, old);
    }
    // An update that leaves these alone never gains or loses a family.
    let is_settled = old.is_some_and(|old| {
        let fields = ["type", "ipFamilyPolicy", "clusterIPs", "ipFamilies"];
        prefers_two && fields.iter().all(|field| spec[field] == old[field])
    });
    if has_cluster_ip(spec) && !is_settled {
        if let Some(old) = old {
            release_second_family(spec, old);
        }
        allocate_address(spec, draw);
    }
    allocate_node_ports(spec, draw);
    if let Some(old) = old {
        drop_fields_of_old_type(spec, old);
        if !is_balanced(spec) {
            service.unset("status.loadBalancer");
        }
    }
}

/// Whether the Service with this `spec` can be reached from outside the cluster.
pub fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && !spec.lacks("externalIPs")
}

fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn is_balanced(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_balanced(spec)
}

fn gets_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort"
        || is_balanced(spec) && spec["allocateLoadBalancerNodePorts"] != false
}

fn has_health_check(spec: &Value) -> bool {
    is_balanced(spec) && spec["externalTrafficPolicy"] == "Local"
}

fn node_ports(spec: &Value) -> HashSet<u64> {
    spec.all("ports.*.nodePort")
        .into_iter()
        .filter_map(Value::as_u64)
        .collect()
}

fn keep_allocated(spec: &mut Value, old: &Value) {
    if has_cluster_ip(old) && has_cluster_ip(spec) {
        for field in ["clusterIP", "clusterIPs", "ipFamilyPolicy"] {
            spec.fill(field, old[field].clone());
        }
    }
    if spec["clusterIP"] != old["clusterIP"] && spec["clusterIPs"] == old["clusterIPs"] {
        spec.unset("clusterIPs");
    }
    if gets_node_ports(old) && gets_node_ports(spec) {
        let used = node_ports(spec);
        spec.each("ports.*", |port| {
            let before = old
                .list("ports")
                .iter()
                .find(|it| it["name"] == port["name"]);
            let number = before.and_then(|before| before["nodePort"].as_u64());
            port.fill("nodePort", number.filter(|number| !used.contains(number)));
        });
    }
    if has_health_check(old) && has_health_check(spec) {
        spec.fill("healthCheckNodePort", old["healthCheckNodePort"].clone());
    }
}

fn release_second_family(spec: &mut Value, old: &Value) {
    for field in ["clusterIPs", "ipFamilies"] {
        if spec["ipFamilyPolicy"] == "SingleStack"
            && spec[field] == old[field]
            && let [first, _] = old.list(field)
        {
            spec.put(field, [first.clone()]);
        }
    }
}

fn allocate_address(spec: &mut Value, draw: Draw) {
    spec.fill("clusterIP", draw.cluster_ip());
    spec.fill("clusterIPs", [spec["clusterIP"].clone()]);
    spec.fill("ipFamilies", ["IPv4"]);
    // With no address and no selector, a Service does not depend on the cluster's families.
    if spec["clusterIP"] == "None" && spec.lacks("selector") {
        spec.fill("ipFamilyPolicy", "RequireDualStack");
        if let [only] = spec.list("ipFamilies")
            && spec["ipFamilyPolicy"] != "SingleStack"
        {
            let other = if only == "IPv4" { "IPv6" } else { "IPv4" };
            spec.push("ipFamilies", other);
        }
    }
    spec.fill("ipFamilyPolicy", "SingleStack");
}

fn allocate_node_ports(spec: &mut Value, draw: Draw) {
    let used = node_ports(spec);
    let mut free = draw.node_ports().filter(|port| !used.contains(port));
    if gets_node_ports(spec) {
        // Ports that differ only in protocol share a node port.
        let mut shared = HashMap::new();
        for port in spec
            .list("ports")
            .iter()
            .filter(|port| port.has("nodePort"))
        {
            shared
                .entry(port["port"].as_u64())
                .or_insert(port["nodePort"].as_u64());
        }
        spec.each("ports.*", |port| {
            let number = shared
                .entry(port["port"].as_u64())
                .or_insert_with(|| free.next());
            port.fill("nodePort", *number);
        });
    }
    if has_health_check(spec) {
        spec.fill("healthCheckNodePort", free.next());
    }
}

/// Drops what only the old type of Service needed, unless the update changed it.
fn drop_fields_of_old_type(spec: &mut Value, old: &Value) {
    let mut drop_unneeded = |needs: fn(&Value) -> bool, fields: &[&str]| {
        for field in fields {
            if needs(old) && !needs(spec) && spec[field] == old[field] {
                spec.unset(field);
            }
        }
    };
    drop_unneeded(
        has_cluster_ip,
        &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"],
    );
    drop_unneeded(has_health_check, &["healthCheckNodePort"]);
    drop_unneeded(
        is_balanced,
        &["allocateLoadBalancerNodePorts", "loadBalancerClass"],
    );
    drop_unneeded(is_external, &["externalTrafficPolicy"]);
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).is_subset(&node_ports(old))
    {
        spec.unset("ports.*.nodePort");
    }
}
