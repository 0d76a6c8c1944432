{{- /* With a fixed name, and no checksum on the Pods, a change needs no restart. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kb.metadata" (list . "policy") | nindent 2 }}
data:
  policy.yaml: {{ include "kb.policy" . | toJson }}
