{{- if eq .Values.certs.source "self" }}
{{- $name := include "kb.fullname" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kb.metadata" (list . "webhook-server-cert") | nindent 2 }}
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kb.metadata" (list . "cert-keeper") | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ $name }}-webhook-server-cert]
  verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kb.metadata" (list . "cert-keeper") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-cert-keeper
subjects:
- kind: ServiceAccount
  name: {{ $name }}-controller-manager
  namespace: {{ quote .Release.Namespace }}
{{- range (include "kb.generated" . | fromYaml).caInjection }}
{{- include "kb.object" (list $ .) }}
{{- end }}
{{- end }}
