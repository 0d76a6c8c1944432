{{- if .Values.installCRDs }}
{{- range $crd := (include "kb.generated" . | fromYaml).crds }}
{{- /* Deleting a CRD would delete all its objects. */}}
{{- $_ := set .metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") (default dict .metadata.annotations)) }}
{{- with .spec.conversion }}
{{- include "kb.trust" (list $ $crd .webhook.clientConfig) }}
{{- end }}
{{- include "kb.object" (list $ $crd) }}
{{- end }}
{{- end }}
