# Undoes `namespace:` for the objects that do not belong in the project's namespace.
# An overlay needs a copy only if a `+kubebuilder:rbac` marker names another namespace.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: role-binding-subjects
target: {kind: RoleBinding, annotationSelector: kb-rs-namespace}
patch: '[{"op": "copy", "from": "/metadata/namespace", "path": "/subjects/0/namespace"}]'
---
# Such a Role and its binding go back to the namespace that the marker names.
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
