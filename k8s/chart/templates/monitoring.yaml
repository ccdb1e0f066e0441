{{- $labels := merge (dict) .Values.monitoring.labels (include "nacos-prestop.labels" . | fromYaml) }}
{{- if .Values.monitoring.monitors }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nacos-prestop-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "nacos-prestop.selector" . | nindent 6 }}
  # Its `namespace` label is the workload's, and must not become the webhook's.
  podMetricsEndpoints:
    - { port: metrics, honorLabels: true }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nacos-prestop-sidecars
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  namespaceSelector: { any: true }
  selector: {}
  podMetricsEndpoints:
    - { port: nacos-prestop }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nacos-prestop
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
