{{/* Edits a webhook's selector so that a second one must hold too. Takes (list webhook "field" second). */}}
{{- define "kb.narrow" -}}
{{- $selector := default dict (get (first .) (index . 1)) -}}
{{- $expressions := default list (last .).matchExpressions -}}
{{- range $key, $value := (last .).matchLabels -}}
{{- if hasKey (default dict $selector.matchLabels) $key -}}
{{- $expressions = append $expressions (dict "key" $key "operator" "In" "values" (list $value)) -}}
{{- else -}}
{{- $_ := set $selector "matchLabels" (set (default dict $selector.matchLabels) $key $value) -}}
{{- end -}}
{{- end -}}
{{- with concat $expressions (default list $selector.matchExpressions) -}}
{{- $_ := set $selector "matchExpressions" . -}}
{{- end -}}
{{- $_ := set (first .) (index . 1) $selector -}}
{{- end -}}

{{/*
AKS adds expressions to each namespaceSelector, to skip its own namespaces. It then owns the field,
and Helm 4 refuses to give it another value. So the chart adds them first, or keeps those that AKS
has added. Takes (list webhook installedConfiguration); edits the webhook.
*/}}
{{- define "kb.skipAksNamespaces" -}}
{{- $webhook := first . -}}
{{- $usual := list (dict "key" "control-plane" "operator" "NotIn" "values" (list "true")) (dict "key" "kubernetes.azure.com/managedby" "operator" "NotIn" "values" (list "aks")) -}}
{{- $known := append $usual (dict "key" "control-plane" "operator" "DoesNotExist") -}}
{{- $added := list -}}
{{- range (last .).webhooks -}}
{{- if eq .name $webhook.name -}}
{{- range (.namespaceSelector).matchExpressions -}}
{{- if has . $known -}}
{{- $added = append $added . -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- $selector := default dict $webhook.namespaceSelector -}}
{{- $_ := set $selector "matchExpressions" (concat (default list $selector.matchExpressions) $added $usual | uniq) -}}
{{- $_ = set $webhook "namespaceSelector" $selector -}}
{{- end -}}
