apiVersion: apps/v1
kind: Deployment
metadata: {{- include "nacos-prestop.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
  selector:
    matchLabels: {{- include "nacos-prestop.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "nacos-prestop.selector" . | nindent 8 }}
    spec:
      serviceAccountName: nacos-prestop
      {{- include "nacos-prestop.placement" . | trim | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "nacos-prestop.selector" . | nindent 14 }}
      containers:
        - name: webhook
          image: {{ include "nacos-prestop.image" . | quote }}
          args:
            - webhook
            - {{ printf "--defaults=%s" (include "nacos-prestop.defaults" .) | quote }}
            - {{ printf "--log-level=%s" .Values.webhook.logLevel | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - { name: https, containerPort: 8443 }
            - { name: metrics, containerPort: 8080 }
          # It stays ready while the API server is away: it needs none to answer.
          startupProbe:
            httpGet: { path: /ready, port: metrics }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          {{- include "nacos-prestop.confinement" . | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "nacos-prestop.metadata" . | nindent 2 }}
spec:
  selector: {{- include "nacos-prestop.selector" . | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
    - { name: metrics, port: 8080, targetPort: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "nacos-prestop.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "nacos-prestop.selector" . | nindent 6 }}
