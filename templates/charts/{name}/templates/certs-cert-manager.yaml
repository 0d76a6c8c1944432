{{- if eq .Values.certs.source "cert-manager" }}
{{- $name := include "kb.fullname" . }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kb.metadata" (list . "selfsigned-issuer") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kb.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h
  secretName: {{ $name }}-ca
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-selfsigned-issuer
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kb.metadata" (list . "ca-issuer") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kb.metadata" (list . "serving-cert") | nindent 2 }}
spec:
  dnsNames:
  - {{ $name }}-webhook-service.{{ .Release.Namespace }}.svc
  secretName: {{ $name }}-serving-cert
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    kind: Issuer
    name: {{ $name }}-ca-issuer
{{- end }}
