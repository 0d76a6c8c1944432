# yaml-language-server: $schema=../../.kb-rs/case.schema.json
name: requests and a memory limit are required
only: validate-workloads-resources
wholeCluster: true
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "app:1"}]}}
expect:
  denied: {validate-workloads-resources: [request some cpu, request some memory, limit the memory]}
---
name: limits alone are enough, because requests default to them
only: validate-workloads-resources
wholeCluster: true
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: app, image: "app:1", resources: {limits: {cpu: 100m, memory: 64Mi}}}]}
expect: {allowed: true, called: validate-workloads-resources}
