apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kb.metadata" (list . "controller-manager") | nindent 2 }}
{{- range (include "kb.generated" . | fromYaml).rbac }}
{{- include "kb.object" (list $ .) }}
{{- end }}
