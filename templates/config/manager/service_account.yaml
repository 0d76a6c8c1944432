# The server's identity, which config/rbac gives its rights to.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: controller-manager
  namespace: system
