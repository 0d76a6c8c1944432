apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- service.yaml
- manifests.yaml

configurations:
- references.yaml

patches:
# Webhooks are registered last: by this label for `make deploy`, and by this wave for Argo CD.
# Patch these objects with JSON Patch, as here; a strategic merge can reorder the mutators.
- target: {kind: .*WebhookConfiguration}
  patch: |-
    - {op: add, path: /metadata/labels, value: {app.kubernetes.io/component: registration}}
    - {op: add, path: /metadata/annotations/argocd.argoproj.io~1sync-wave, value: "2"}
