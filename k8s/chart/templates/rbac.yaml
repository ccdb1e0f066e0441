apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nacos-prestop.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nacos-prestop.metadata" . | nindent 2 }}
rules:
  # Kubernetes cannot limit `create` to a name.
  - { apiGroups: [''], resources: [secrets], verbs: [create] }
  - { apiGroups: [''], resources: [secrets], resourceNames: [nacos-prestop-tls], verbs: [get, update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nacos-prestop
  labels: {{- include "nacos-prestop.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [0-nacos-prestop]
    verbs: [get, patch]
  - { apiGroups: [''], resources: [pods, namespaces], verbs: [list, watch] }
  # An app's Nacos address, JVM options and shutdown waits are often in one.
  - { apiGroups: [''], resources: [configmaps], verbs: [get] }
  # To put an Event on the Deployment.
  - { apiGroups: [apps], resources: [replicasets], verbs: [get] }
  - { apiGroups: [''], resources: [events], verbs: [create, list, patch] }
{{- range $kind := list "Role" "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: nacos-prestop
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "nacos-prestop.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: nacos-prestop }
subjects:
  - { kind: ServiceAccount, name: nacos-prestop, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
