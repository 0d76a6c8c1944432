# yaml-language-server: $schema=../../.kb-rs/case.schema.json
name: a protected namespace cannot be deleted
operation: delete
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/protected: "yes"}}}
expect:
  denied: {validate--v1-namespace: is protected}
---
name: a keeper may remove the label
groups: ["example.com:keepers"]
old: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/protected: "yes"}}}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect: {allowed: true, called: validate--v1-namespace}
