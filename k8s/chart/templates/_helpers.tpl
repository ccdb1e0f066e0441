{{/* Names are fixed: a cluster has one webhook, as it has one label. */}}
{{- define "nacos-prestop.metadata" -}}
name: nacos-prestop
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "nacos-prestop.labels" . | nindent 2 }}
{{- end }}

{{- define "nacos-prestop.labels" -}}
app.kubernetes.io/name: nacos-prestop
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nacos-prestop.selector" -}}
app.kubernetes.io/name: nacos-prestop
app.kubernetes.io/component: webhook
{{- end }}

{{- define "nacos-prestop.image" -}}
{{ required "pass --set image=IMAGE, with your registry's copy of nacos-prestop" .Values.image | trim }}
{{- end }}

{{/* The values as defaults for the annotations. The kubelet would expand $(NAME) and $$ in an argument. */}}
{{- define "nacos-prestop.defaults" -}}
{{- $defaults := dict "image" (include "nacos-prestop.image" .) "image-pull-secret" .Values.imagePullSecret "nacos" .Values.nacos "login-secret" .Values.loginSecret }}
{{- range $kind, $amounts := .Values.resources }}
{{- range $resource, $amount := $amounts }}
{{- $_ := set $defaults (printf "%s-%s" $resource (trimSuffix "s" $kind)) $amount }}
{{- end }}
{{- end }}
{{- range $name, $value := .Values.defaults }}
{{- $_ := set $defaults $name $value }}
{{- end }}
{{- toJson $defaults | replace "$" "$$" }}
{{- end }}

{{- define "nacos-prestop.placement" -}}
{{- with .Values.imagePullSecret }}
imagePullSecrets: [{ name: {{ quote . }} }]
{{- end }}
{{- with .Values.webhook.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
nodeSelector: {{ merge (dict) .Values.webhook.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
tolerations: {{ toJson .Values.webhook.tolerations }}
{{- end }}

{{- define "nacos-prestop.confinement" -}}
resources: {{ toJson .Values.webhook.resources }}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
{{- end }}
