{{- $name := include "kb.fullname" . }}
{{- $generated := include "kb.generated" . | fromYaml }}
{{- $selfManaged := eq .Values.certs.source "self" }}
{{- if ne (values .Values.ports | toStrings | uniq | len) 3 }}
{{- fail "the webhook, health and metrics ports must differ" }}
{{- end }}
{{- $volumes := prepend (default list .Values.extraVolumes) (dict "name" "policy" "configMap" (dict "name" (printf "%s-policy" $name))) }}
{{- $mounts := prepend (default list .Values.extraVolumeMounts) (dict "name" "policy" "mountPath" "/policy" "readOnly" true) }}
{{- if not $selfManaged }}
{{- $provided := default (printf "%s-webhook-server-cert" $name) .Values.certs.secretName | toString }}
{{- $secret := ternary $provided (printf "%s-serving-cert" $name) (eq .Values.certs.source "provided") }}
{{- $volumes = prepend $volumes (dict "name" "certs" "secret" (dict "secretName" $secret)) }}
{{- $mounts = prepend $mounts (dict "name" "certs" "mountPath" "/certs" "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kb.metadata" (list . "controller-manager") | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate:
      {{- /* On the host's network, only one replica on a node can use the ports. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  selector:
    matchLabels:
      {{- include "kb.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml (merge (include "kb.selector" . | fromYaml) (default dict .Values.podLabels)) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-controller-manager
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      terminationGracePeriodSeconds: 45
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" "imagePullSecrets" "topologySpreadConstraints" }}
      {{- if get $.Values $field }}
      {{- toYaml (pick $.Values $field) | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "kb.selector" . | nindent 12 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: {{ include "kb.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - --webhook-port={{ .Values.ports.webhook }}
        - --health-probe-bind-address=:{{ .Values.ports.health }}
        - --metrics-bind-address=:{{ .Values.ports.metrics }}
        - --policy=/policy/policy.yaml
        {{- if not $selfManaged }}
        - --webhook-cert-path=/certs
        {{- end }}
        {{- with .Values.extraArgs }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        env:
        {{- with $generated.memberships }}
        - name: KB_REGISTERED_PATHS
          value: {{ quote . }}
        {{- end }}
        {{- if $selfManaged }}
        - name: KB_MUTATING_CONFIGURATION
          value: {{ $generated.mutatingConfiguration }}
        - name: KB_VALIDATING_CONFIGURATION
          value: {{ $generated.validatingConfiguration }}
        - name: KB_CERT_SECRET
          value: {{ $name }}-webhook-server-cert
        - name: KB_SERVICE
          value: {{ $name }}-webhook-service
        {{- end }}
        {{- /* Server-side apply refuses a name that is listed twice. */}}
        {{- $extraNames := list }}
        {{- range .Values.extraEnv }}
        {{- $extraNames = append $extraNames .name }}
        {{- end }}
        {{- if not (has "POD_NAMESPACE" $extraNames) }}
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        {{- end }}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        {{- range $port := list "webhook" "health" "metrics" }}
        - name: {{ $port }}
          containerPort: {{ get $.Values.ports $port }}
        {{- end }}
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 2
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        {{- toYaml $mounts | nindent 8 }}
      volumes:
      {{- toYaml $volumes | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kb.metadata" (list . "controller-manager") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kb.selector" . | nindent 6 }}
