apiVersion: v1
kind: Namespace
metadata:
  name: system
  labels:
    app.kubernetes.io/component: namespace
