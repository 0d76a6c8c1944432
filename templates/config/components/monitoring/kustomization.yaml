# Optional: scraping and alerts, for the Prometheus Operator. List it in config/default to use it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
- monitor.yaml
- alerts.yaml
