# yaml-language-server: $schema=../../.kb-rs/case.schema.json
name: baseline admits a workload with no security settings
object: manifests/plain.yaml
policy: {settings: {level: baseline}}
expect: {allowed: true, called: validate-workloads-security}
---
name: restricted tells that workload what to set
object: manifests/plain.yaml
expect:
  denied:
    validate-workloads-security:
    - spec.template.spec.containers[0].securityContext.runAsNonRoot
    - Privilege Escalation
    - Seccomp
    - drop ALL
---
name: restricted admits a hardened Pod
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: hardened}
  spec:
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers:
    - name: app
      image: registry.example.com/app:1.0
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
expect: {allowed: true, called: validate-workloads-security}
---
name: baseline denies the node's network, even in a CronJob
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: scan}
  spec:
    schedule: "@daily"
    jobTemplate:
      spec:
        template:
          spec:
            hostNetwork: true
            restartPolicy: Never
            containers: [{name: scan, image: "registry.example.com/scan:1.0"}]
policy: {settings: {level: baseline}}
expect:
  denied: {validate-workloads-security: spec.jobTemplate.spec.template.spec.hostNetwork}
