{{- $overrides := default dict .Values.webhooks }}
{{- $unused := deepCopy $overrides }}
{{- range $configuration := (include "kb.generated" . | fromYaml).configurations }}
{{- $_ := set .metadata "annotations" (dict "argocd.argoproj.io/sync-wave" "2") }}
{{- range $webhook := .webhooks }}
{{- include "kb.trust" (list $ $configuration .clientConfig) }}
{{- $_ = unset $unused .name }}
{{- range $field, $value := default dict (get $overrides .name) | deepCopy }}
{{- $value = default dict $value }}
{{- if eq $field "namespaceSelector" }}
{{- range dig "namespaceSelector" "matchExpressions" list $webhook }}
{{- if and (eq .key "kubernetes.io/metadata.name") (eq .operator "NotIn") }}
{{- $_ = set $value "matchExpressions" (append (default list $value.matchExpressions) .) }}
{{- end }}
{{- end }}
{{- end }}
{{- $_ = set $webhook $field $value }}
{{- end }}
{{- end }}
{{- if eq $.Values.certs.source "cert-manager" }}
{{- include "kb.trust" (list $ $configuration dict) }}
{{- end }}
{{- include "kb.object" (list $ $configuration) }}
{{- end }}
{{- range $name, $_ := $unused }}
{{- fail (printf "there is no webhook called %q; `kb-rs list` shows their names" $name) }}
{{- end }}
