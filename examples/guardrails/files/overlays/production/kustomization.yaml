resources: [../../config/default]
configMapGenerator:
- {name: policy, behavior: replace, files: [policy.yaml]}
