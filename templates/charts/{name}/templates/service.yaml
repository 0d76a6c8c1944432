apiVersion: v1
kind: Service
metadata:
  {{- include "kb.metadata" (list . "webhook-service") | nindent 2 }}
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  selector:
    {{- include "kb.selector" . | nindent 4 }}
