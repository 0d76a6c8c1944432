{{- $generated := include "kb.generated" . | fromYaml }}
{{- $byCertManager := eq .Values.certs.source "cert-manager" }}
{{- $overrides := default dict .Values.webhooks }}
{{- $unused := deepCopy $overrides }}
{{- $relaxed := include "kb.relaxedPaths" (list . $generated) | fromJsonArray }}
{{- $annotations := default dict .Values.configurationAnnotations }}
{{- $systemLabels := dig "metadata" "labels" dict (lookup "v1" "Namespace" "" "kube-system") }}
{{- $aksEnforces := and (eq (get $systemLabels "kubernetes.azure.com/managedby") "aks") (ne (get $annotations "admissions.enforcer/disabled") "true") }}

{{- range $generated.handlers }}
{{- if and .bundle (hasKey $overrides .name) }}
{{- fail (printf "%s is registered as part of the bundle %s; set the value for that bundle, or set this handler's mode in the policy" .name .bundle.name) }}
{{- else if and .bundle (hasKey (default dict (get $overrides .bundle.name)) "failurePolicy") }}
{{- fail (printf "the server applies the failurePolicy of the bundle %s itself, so a value cannot change it; change it in the markers" .bundle.name) }}
{{- end }}
{{- end }}

{{- /* When one configuration for each webhook replaces the shared two, their CA is trusted from the start. */}}
{{- $bundles := dict }}
{{- if $byCertManager }}
{{- range $generated.configurations }}
{{- range (lookup .apiVersion .kind "" .metadata.name).webhooks }}
{{- $_ := set $bundles .name .clientConfig.caBundle }}
{{- end }}
{{- end }}
{{- end }}

{{- range $configuration := ternary $generated.certManagerConfigurations $generated.configurations $byCertManager }}
{{- $_ := set .metadata "annotations" (merge (deepCopy $annotations) (default dict .metadata.annotations) (dict "argocd.argoproj.io/sync-wave" "2")) }}
{{- $installed := and $aksEnforces (lookup .apiVersion .kind "" .metadata.name) }}
{{- $enabled := list }}
{{- range $webhook := .webhooks }}
{{- $_ = unset $unused .name }}
{{- $override := default dict (get $overrides .name) }}
{{- range $field, $value := omit $override "enabled" }}
{{- if not (hasSuffix "Selector" $field) }}
{{- $_ = set $webhook $field $value }}
{{- else if $value }}
{{- include "kb.narrow" (list $webhook $field $value) }}
{{- end }}
{{- end }}
{{- if has .clientConfig.service.path $relaxed }}
{{- $_ = set $webhook "failurePolicy" "Ignore" }}
{{- end }}
{{- if $aksEnforces }}
{{- include "kb.skipAksNamespaces" (list $webhook $installed) }}
{{- end }}
{{- with get $bundles .name }}
{{- $_ = set $webhook.clientConfig "caBundle" . }}
{{- end }}
{{- include "kb.trust" (list $ $configuration .clientConfig) }}
{{- if dig "enabled" true $override }}
{{- $enabled = append $enabled $webhook }}
{{- end }}
{{- end }}
{{- if or $enabled (not $byCertManager) }}
{{- include "kb.object" (list $ (set $configuration "webhooks" $enabled)) }}
{{- end }}
{{- end }}
{{- range $name, $_ := $unused }}
{{- fail (printf "there is no webhook called %q; `kb-rs list` shows their names" $name) }}
{{- end }}
