{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kb.metadata" (list . "controller-manager") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kb.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  # No selector can match the API server, so webhook calls are allowed from anywhere.
  - ports:
    - port: webhook
  - ports:
    - port: metrics
    from:
    {{- with .Values.networkPolicy.metricsFrom }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    {{- end }}
{{- end }}
