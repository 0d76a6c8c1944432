# yaml-language-server: $schema=../../.kb-rs/case.schema.json
name: a namespace that opts in gets the sidecar
only: mutate--v1-pod-sidecar
wholeCluster: true
with: {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {example.com/log-shipper: "on"}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "app:1"}]}}
expect:
  allowed: true
  fields: {"spec.initContainers[0].name": log-shipper}
---
name: any other namespace does not
only: mutate--v1-pod-sidecar
wholeCluster: true
with: {apiVersion: v1, kind: Namespace, metadata: {name: default}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "app:1"}]}}
expect: {allowed: true, notCalled: mutate--v1-pod-sidecar}
