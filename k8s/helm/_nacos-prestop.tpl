{{/*
Copy this file into your chart's templates/. Its values:

  nacosPrestop:
    enabled: true
    image: registry.example.com/nacos-prestop:0.2.0
    nacos: nacos.nacos.svc:8848
    gracePeriodSeconds: 80  # optional: both the pod's and the sidecar's
    probes: 8080/health@10s # optional: the pod's probes, or none. `nacos-prestop check` verifies it
    port: 18848             # optional
    classic: false          # optional: true for Kubernetes before 1.29
    hostNetwork: false      # optional: true needs a port of its own, and PRESTOP_APP_PORT in env
    env: []                 # optional: more PRESTOP_ variables, as env entries

Each template gives nothing unless `enabled` is true:

  spec:
    {{- include "nacos-prestop.gracePeriod" . | nindent 6 }}
    initContainers:
      {{- include "nacos-prestop.container" . | nindent 8 }}
    containers:
      - name: app
        lifecycle:
          {{- include "nacos-prestop.hook" . | nindent 12 }}

With `classic`, include the container at the end of `containers` instead.
*/}}

{{- define "nacos-prestop.port" -}}
{{- .Values.nacosPrestop.port | default 18848 | int -}}
{{- end -}}

{{- define "nacos-prestop.seconds" -}}
{{- $seconds := .Values.nacosPrestop.gracePeriodSeconds | default 80 | int -}}
{{- if le $seconds 0 }}{{ fail "nacosPrestop.gracePeriodSeconds takes a number with no unit, such as 80" }}{{ end -}}
{{- $seconds -}}
{{- end -}}

{{- define "nacos-prestop.gracePeriod" -}}
{{- if (.Values.nacosPrestop).enabled -}}
terminationGracePeriodSeconds: {{ include "nacos-prestop.seconds" . }}
{{- end -}}
{{- end -}}

{{- define "nacos-prestop.hook" -}}
{{- if (.Values.nacosPrestop).enabled -}}
preStop:
  httpGet:
    {{- if .Values.nacosPrestop.hostNetwork }}
    host: 127.0.0.1
    {{- end }}
    path: /prestop
    port: {{ include "nacos-prestop.port" . }}
{{- end -}}
{{- end -}}

{{- define "nacos-prestop.container" -}}
{{- if (.Values.nacosPrestop).enabled -}}
{{- $values := .Values.nacosPrestop -}}
{{- $port := include "nacos-prestop.port" . -}}
- name: nacos-prestop
  image: {{ required "set nacosPrestop.image" $values.image | quote }}
  {{- if not $values.classic }}
  restartPolicy: Always
  {{- end }}
  args: [serve]
  env:
    - name: PRESTOP_NACOS
      value: {{ required "set nacosPrestop.nacos" $values.nacos | quote }}
    - name: PRESTOP_GRACE_PERIOD
      value: {{ include "nacos-prestop.seconds" . }}s
    - name: PRESTOP_IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIPs
    - name: PRESTOP_HOST_IP
      valueFrom:
        fieldRef:
          fieldPath: status.hostIP
    {{- with $values.probes }}
    - name: PRESTOP_PROBES
      value: {{ . | toStrings | join "," | quote }}
    {{- end }}
    {{- if $values.port }}
    - name: PRESTOP_LISTEN
      value: {{ quote $port }}
    {{- end }}
    {{- with $values.env }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  ports:
    - name: nacos-prestop
      containerPort: {{ $port }}
  startupProbe:
    httpGet:
      path: /startup
      port: {{ $port }}
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 60
  readinessProbe:
    httpGet:
      path: /ready
      port: {{ $port }}
    periodSeconds: 2
    timeoutSeconds: 5
  livenessProbe:
    httpGet:
      path: /healthz
      port: {{ $port }}
    periodSeconds: 10
    timeoutSeconds: 5
    failureThreshold: 6
  resources:
    requests:
      cpu: 10m
      memory: 48Mi
    limits:
      memory: 128Mi
  securityContext:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]
    seccompProfile:
      type: RuntimeDefault
{{- end -}}
{{- end -}}
