settings:
  registries: [registry.example.com, ghcr.io/acme]
  maxMemory: 1Gi
