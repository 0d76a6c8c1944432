apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kb.metadata" (list . "controller-manager") | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range (include "kb.generated" . | fromYaml).rbac }}
{{- include "kb.object" (list $ .) }}
{{- end }}
