# The server, and the namespace that it runs in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- namespace.yaml
- service_account.yaml
- manager.yaml
- disruption_budget.yaml
