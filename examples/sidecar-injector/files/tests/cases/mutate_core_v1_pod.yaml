# yaml-language-server: $schema=../../.kb-rs/case.schema.json
name: a Pod that asks gets the sidecar
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {example.com/inject: "on"}}
  spec: {containers: [{name: app, image: "app:1"}]}
expect:
  allowed: true
  fields:
    spec.initContainers[0].name: log-shipper
---
name: other Pods never reach the webhook
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: app, image: "app:1"}]}
expect: {allowed: true, notCalled: mutate--v1-pod}
