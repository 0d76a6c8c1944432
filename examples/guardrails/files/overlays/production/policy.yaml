settings:
  registries: [registry.example.com]
  maxMemory: 8Gi
webhooks:
  validate-workloads-images: {mode: warn}
exceptions:
- webhook: validate-workloads-resources
  namespace: shop
  kind: Deployment
  name: legacy
  until: 2027-03-01
  reason: its memory use is being measured
- webhook: mutate--v1-pod-sidecar
  namespace: shop
  kind: Deployment
  name: legacy
  until: 2027-03-01
  reason: it ships its own logs
