# The server's identity. config/rbac gives it its permissions.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: controller-manager
  namespace: system
