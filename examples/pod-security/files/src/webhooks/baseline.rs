//! The baseline standard, which stops known ways to gain privileges.
//!
//! Each message starts with the name of its control, and holds the value, so that a change from
//! one forbidden value to another counts as a new violation.

use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, SecurityContext};
use kb_runtime::prelude::*;

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
const SELINUX_TYPES: [&str; 5] = [
    "",
    "container_t",
    "container_engine_t",
    "container_init_t",
    "container_kvm_t",
];
const PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];
const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn violations(template: &PodTemplateSpec) -> Vec<FieldError> {
    let mut found = Found::default();
    found.in_annotations(template);
    if let Some(spec) = &template.spec {
        found.in_pod(spec);
    }
    for (path, context) in security_contexts(template) {
        found.in_context(&path, &context);
    }
    for (path, container) in all_containers(template) {
        found.drop_copy_of_annotation(&path, &container);
        found.in_ports(&path, &container);
        found.in_probes_and_hooks(&path, &container);
    }
    found.0
}

/// The Pod's security context and each container's, with their paths. The Pod's comes first, and
/// has the fields that a container can have too.
pub fn security_contexts(template: &PodTemplateSpec) -> Vec<(String, SecurityContext)> {
    let spec = template.spec.as_ref();
    let pod = spec.and_then(|spec| spec.security_context.clone());
    let pod = pod.unwrap_or_default();
    let shared = SecurityContext {
        app_armor_profile: pod.app_armor_profile,
        run_as_non_root: pod.run_as_non_root,
        run_as_user: pod.run_as_user,
        se_linux_options: pod.se_linux_options,
        seccomp_profile: pod.seccomp_profile,
        windows_options: pod.windows_options,
        ..SecurityContext::default()
    };
    let mut contexts = vec![("spec.securityContext".to_owned(), shared)];
    for (path, container) in all_containers(template) {
        let context = container.security_context.clone().unwrap_or_default();
        contexts.push((format!("{path}.securityContext"), context));
    }
    contexts
}

#[derive(Default)]
struct Found(Vec<FieldError>);

impl Found {
    fn forbid(&mut self, control: &str, field: String, value: impl std::fmt::Display) {
        let message = format!("{control}: {value} is not allowed");
        self.0.push(FieldError::forbidden(field, message));
    }

    /// Forbids `value` if it is set, and is none of `allowed`.
    fn limit(&mut self, control: &str, field: String, value: Option<&String>, allowed: &[&str]) {
        if let Some(value) = value.filter(|value| !allowed.contains(&value.as_str())) {
            self.forbid(control, field, value);
        }
    }

    fn in_annotations(&mut self, template: &PodTemplateSpec) {
        let annotations = template.metadata.iter().flat_map(|it| &it.annotations);
        for (key, value) in annotations.flatten() {
            if key.starts_with(APPARMOR_ANNOTATION) && !value.starts_with("localhost/") {
                let field = format!("metadata.annotations[{key}]");
                self.limit("AppArmor", field, Some(value), &["", "runtime/default"]);
            }
        }
    }

    /// Kubernetes copies a new Pod's AppArmor annotation to the container's field. Reported twice,
    /// it would be a violation that the owner's template lacks, and the Pod could not be replaced.
    fn drop_copy_of_annotation(&mut self, path: &str, container: &Container) {
        let name = &container.name;
        let annotation = format!("metadata.annotations[{APPARMOR_ANNOTATION}{name}]");
        if self.0.iter().any(|error| error.field == annotation) {
            let copy = format!("{path}.securityContext.appArmorProfile.type");
            self.0.retain(|error| error.field != copy);
        }
    }

    fn in_pod(&mut self, spec: &PodSpec) {
        for (name, value) in [
            ("hostNetwork", spec.host_network),
            ("hostPID", spec.host_pid),
            ("hostIPC", spec.host_ipc),
        ] {
            if value == Some(true) {
                self.forbid("Host Namespaces", format!("spec.{name}"), true);
            }
        }
        for (index, volume) in spec.volumes.iter().flatten().enumerate() {
            if let Some(source) = &volume.host_path {
                let field = format!("spec.volumes[{index}].hostPath");
                self.forbid("HostPath Volumes", field, &source.path);
            }
        }
        let sysctls = spec.security_context.iter().flat_map(|it| &it.sysctls);
        for (index, sysctl) in sysctls.flatten().enumerate() {
            let field = format!("spec.securityContext.sysctls[{index}].name");
            self.limit("Sysctls", field, Some(&sysctl.name), &SYSCTLS);
        }
    }

    fn in_context(&mut self, path: &str, context: &SecurityContext) {
        let at = |field: &str| format!("{path}.{field}");
        if context.privileged == Some(true) {
            self.forbid("Privileged Containers", at("privileged"), true);
        }
        let windows = context.windows_options.as_ref();
        if windows.is_some_and(|it| it.host_process == Some(true)) {
            self.forbid("HostProcess", at("windowsOptions.hostProcess"), true);
        }
        for name in context.capabilities.iter().flat_map(|it| &it.add).flatten() {
            let field = at("capabilities.add");
            self.limit("Capabilities", field, Some(name), &CAPABILITIES);
        }
        let mount = context.proc_mount.as_ref();
        self.limit("/proc Mount Type", at("procMount"), mount, &["Default"]);
        let profile = context.app_armor_profile.as_ref().map(|it| &it.type_);
        self.limit("AppArmor", at("appArmorProfile.type"), profile, &PROFILES);
        let profile = context.seccomp_profile.as_ref().map(|it| &it.type_);
        self.limit("Seccomp", at("seccompProfile.type"), profile, &PROFILES);
        if let Some(options) = &context.se_linux_options {
            for (name, value, allowed) in [
                ("type", &options.type_, &SELINUX_TYPES[..]),
                ("user", &options.user, &[""]),
                ("role", &options.role, &[""]),
            ] {
                let field = format!("{path}.seLinuxOptions.{name}");
                self.limit("SELinux", field, value.as_ref(), allowed);
            }
        }
    }

    fn in_ports(&mut self, path: &str, container: &Container) {
        for (index, port) in container.ports.iter().flatten().enumerate() {
            if let Some(number) = port.host_port.filter(|number| *number != 0) {
                let field = format!("{path}.ports[{index}].hostPort");
                self.forbid("Host Ports", field, number);
            }
        }
    }

    fn in_probes_and_hooks(&mut self, path: &str, container: &Container) {
        let mut actions = Vec::new();
        for (name, probe) in [
            ("livenessProbe", &container.liveness_probe),
            ("readinessProbe", &container.readiness_probe),
            ("startupProbe", &container.startup_probe),
        ] {
            actions.extend(probe.iter().map(|it| (name, &it.http_get, &it.tcp_socket)));
        }
        if let Some(lifecycle) = &container.lifecycle {
            for (name, hook) in [
                ("lifecycle.postStart", &lifecycle.post_start),
                ("lifecycle.preStop", &lifecycle.pre_stop),
            ] {
                actions.extend(hook.iter().map(|it| (name, &it.http_get, &it.tcp_socket)));
            }
        }
        for (name, http, tcp) in actions {
            for (action, host) in [
                ("httpGet", http.as_ref().and_then(|it| it.host.as_ref())),
                ("tcpSocket", tcp.as_ref().and_then(|it| it.host.as_ref())),
            ] {
                let field = format!("{path}.{name}.{action}.host");
                self.limit("Host Probes / Lifecycle Hooks", field, host, &[""]);
            }
        }
    }
}
