# Optional: scraping and alerts for the Prometheus Operator, and a dashboard. List it in config/default.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
- monitor.yaml
- alerts.yaml
- dashboard.yaml
