# The project's namespace. config/default gives it its name.
apiVersion: v1
kind: Namespace
metadata:
  name: system
  labels:
    # With this label, a policy in config/crd refuses to delete the Namespace while it holds custom resources.
    kb-rs-guarded: "true"
  annotations:
    # Deleting a Namespace deletes all that is in it, so Argo CD and Flux must leave it.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
