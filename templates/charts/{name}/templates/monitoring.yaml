{{- if (.Values.monitoring).enabled }}
{{- $labels := default dict .Values.monitoring.labels }}
apiVersion: v1
kind: Service
metadata:
  {{- include "kb.metadata" (list . "metrics") | nindent 2 }}
    app.kubernetes.io/instance: {{ quote .Release.Name }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  ports:
  - name: metrics
    port: {{ .Values.ports.metrics }}
    targetPort: metrics
  selector:
    {{- include "kb.selector" . | nindent 4 }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "kb.metadata" (list . "metrics") | fromYaml) (dict "labels" $labels) | toYaml | nindent 2 }}
spec:
  endpoints:
  - port: metrics
    # The alerts select by `job`, so each release has its own.
    relabelings:
    - action: replace
      targetLabel: job
      replacement: {{ include "kb.fullname" . | quote }}
  selector:
    matchLabels:
      {{- include "kb.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
{{- if dig "alerts" true .Values.monitoring }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "kb.metadata" (list . "alerts") | fromYaml) (dict "labels" $labels) | toYaml | nindent 2 }}
spec:
  {{- toYaml (include "kb.generated" . | fromYaml).alerts | nindent 2 }}
{{- end }}
{{- if dig "dashboard" true .Values.monitoring }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (include "kb.metadata" (list . "dashboard") | fromYaml) (dict "labels" $labels) (dict "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  {{- toYaml (include "kb.generated" . | fromYaml).dashboard | nindent 2 }}
{{- end }}
{{- end }}
