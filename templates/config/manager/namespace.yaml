apiVersion: v1
kind: Namespace
metadata:
  name: system
  labels:
    # With this, a policy from config/crd keeps the Namespace while it holds custom resources.
    kb-rs-guarded: "true"
