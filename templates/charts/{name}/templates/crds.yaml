{{- if .Values.installCRDs }}
{{- range .Subcharts.crds.Files.Glob "generated/*" }}
{{- $crd := include "kb.named" (list $ (toString .)) | fromYaml }}
{{- if $crd.spec.conversion }}
{{- include "kb.trust" (list $ $crd $crd.spec.conversion.webhook.clientConfig) }}
{{- else }}
{{- include "kb.requireRemovableConversion" $crd }}
{{- end }}
{{- include "kb.object" (list $ $crd) }}
{{- end }}
{{- range (include "kb.generated" . | fromYaml).writeGuards }}
{{- include "kb.object" (list $ .) }}
{{- end }}
{{- end }}
