# `namespace:` moves every object. This moves back the Roles that a `+kubebuilder:rbac` marker
# puts in another namespace. An overlay that sets `namespace:` needs a copy if there are any.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: role-binding-subjects
target: {kind: RoleBinding, annotationSelector: kb-rs-namespace}
patch: '[{"op": "copy", "from": "/metadata/namespace", "path": "/subjects/0/namespace"}]'
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: role-namespaces
target: {annotationSelector: kb-rs-namespace}
patch: '[{"op": "copy", "from": "/metadata/annotations/kb-rs-namespace", "path": "/metadata/namespace"}]'
---
# kustomize does not know that these kinds have no namespace.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: policy-namespaces
target: {kind: ValidatingAdmissionPolicy.*}
patch: '[{"op": "add", "path": "/metadata/namespace", "value": ""}, {"op": "remove", "path": "/metadata/namespace"}]'
