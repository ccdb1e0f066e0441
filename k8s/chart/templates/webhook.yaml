apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Webhooks run in the order of these names. A mesh must see the sidecar, to route its probes.
  name: 0-nacos-prestop
  labels: {{- include "nacos-prestop.labels" . | nindent 4 }}
webhooks:
  - name: pods.nacos-prestop.local
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    # The webhook fills in caBundle and service.path.
    clientConfig:
      service:
        name: nacos-prestop
        namespace: {{ .Release.Namespace | quote }}
    namespaceSelector:
      matchLabels: { nacos-prestop: enabled }
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system] }
    objectSelector:
      matchExpressions:
        - { key: app.kubernetes.io/name, operator: NotIn, values: [nacos-prestop] }
    rules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
