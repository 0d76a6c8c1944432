# The webhooks, and the Service that they are called through.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- service.yaml
- manifests.yaml

patches:
# Argo CD registers the webhooks last, as `make deploy` does.
# Patch these objects with JSON Patch, as here; a strategic merge can reorder the mutators.
- target: {kind: .*WebhookConfiguration}
  patch: |-
    - {op: add, path: /metadata/annotations/argocd.argoproj.io~1sync-wave, value: "2"}
