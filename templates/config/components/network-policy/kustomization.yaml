# Optional: limits who can reach the server. List it in config/default to use it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
- network_policy.yaml
