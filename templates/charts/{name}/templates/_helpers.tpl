{{/* The prefix of every name. At most 47 characters, so that <prefix>-webhook-service fits in 63. */}}
{{- define "kb.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Chart.Name .Release.Name) (hasPrefix .Chart.Name .Release.Name) -}}
{{- $name = default $name .Values.fullnameOverride | replace "." "-" -}}
{{- if gt (len $name) 47 -}}
{{- printf "%s-%s" (trunc 38 $name | trimAll "-") (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{- define "kb.selector" -}}
app.kubernetes.io/name: {{ quote .Chart.Name }}
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "kb.labels" -}}
app.kubernetes.io/name: {{ quote .Chart.Name }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end -}}

{{/* The metadata of a namespaced object. Takes (list $ "name"). */}}
{{- define "kb.metadata" -}}
{{- $ := first . -}}
name: {{ include "kb.fullname" $ }}-{{ last . }}
namespace: {{ quote $.Release.Namespace }}
labels:
  {{- include "kb.labels" $ | nindent 2 }}
{{- end -}}

{{/* Puts this release's names into generated text, which is data and never template source. Takes (list $ text). */}}
{{- define "kb.named" -}}
{{- last . | replace "<kb-rs:fullname>" (include "kb.fullname" (first .)) | replace "<kb-rs:namespace>" (first .).Release.Namespace -}}
{{- end -}}

{{/* What `kb-rs generate` wrote, apart from the CRDs. */}}
{{- define "kb.generated" -}}
{{- include "kb.named" (list . (.Files.Get "generated.yaml")) -}}
{{- end -}}

{{- define "kb.image" -}}
{{- $image := .Values.image -}}
{{- /* YAML may read an unquoted tag as a number. Only a whole number keeps its digits: 1.10 becomes 1.1. */ -}}
{{- $tag := ternary (int64 $image.tag | toString) $image.tag (kindIs "float64" $image.tag) -}}
{{- $image.repository }}:{{ default .Chart.AppVersion $tag }}{{ with $image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* One generated object as a document, with the chart's labels. Takes (list $ object). */}}
{{- define "kb.object" }}
---
{{ toYaml (merge (dict "metadata" (dict "labels" (include "kb.labels" (first .) | fromYaml))) (last .)) }}
{{- end -}}

{{/* Makes the API server trust the certificate. Takes (list $ object clientConfig); edits both. */}}
{{- define "kb.trust" -}}
{{- $ := first . -}}
{{- if eq $.Values.certs.source "cert-manager" -}}
{{- $from := printf "%s/%s-serving-cert" $.Release.Namespace (include "kb.fullname" $) -}}
{{- $_ := set (index . 1).metadata.annotations "cert-manager.io/inject-ca-from" $from -}}
{{- else if and (eq $.Values.certs.source "provided") $.Values.certs.caBundle -}}
{{- $_ := set (last .) "caBundle" (b64enc $.Values.certs.caBundle) -}}
{{- else if and (eq $.Values.certs.source "provided") (lookup "v1" "Namespace" "" "default") -}}
{{- fail "with certs.source=provided, pass the CA: --set-file certs.caBundle=ca.crt" -}}
{{- end -}}
{{- end -}}

{{/*
Server-side apply cannot remove a conversion whose caBundle has another owner. This stops such an
upgrade before it replaces the server. Takes a CRD that has no conversion.
*/}}
{{- define "kb.requireRemovableConversion" -}}
{{- $installed := default dict (lookup .apiVersion .kind "" .metadata.name).metadata -}}
{{- $isApplied := false -}}
{{- $owner := "" -}}
{{- $patch := list -}}
{{- range $index, $entry := $installed.managedFields -}}
{{- $fields := dig "fieldsV1" "f:spec" "f:conversion" "f:webhook" "f:clientConfig" dict . -}}
{{- if hasKey $fields "f:service" -}}
{{- $isApplied = or $isApplied (eq .operation "Apply") -}}
{{- else if hasKey $fields "f:caBundle" -}}
{{- $owner = .manager -}}
{{- $path := printf "/metadata/managedFields/%d" $index -}}
{{- $patch = list (dict "op" "test" "path" (print $path "/manager") "value" $owner) (dict "op" "remove" "path" $path) -}}
{{- end -}}
{{- end -}}
{{- if and $isApplied $owner -}}
{{- if dig "annotations" "cert-manager.io/inject-ca-from" "" $installed -}}
{{- $patch = append $patch (dict "op" "remove" "path" "/metadata/annotations/cert-manager.io~1inject-ca-from") -}}
{{- end -}}
{{- fail (printf "Helm cannot remove the conversion of %s, because %s owns its caBundle; to end that, first run: kubectl patch crd %s --type json -p '%s'" .metadata.name $owner .metadata.name (toJson $patch)) -}}
{{- end -}}
{{- end -}}
