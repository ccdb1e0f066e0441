# Makes `helm install` return only when the webhook answers. A rollout right after it would else be missed.
apiVersion: batch/v1
kind: Job
metadata:
  name: nacos-prestop-wait
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{- include "nacos-prestop.labels" . | nindent 8 }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "nacos-prestop.placement" . | trim | nindent 6 }}
      containers:
        - name: wait
          image: {{ include "nacos-prestop.image" . | quote }}
          command:
            - busybox
            - sh
            - -c
            - |
              address=${NACOS_PRESTOP_PORT_8080_TCP:-tcp://nacos-prestop:8080}
              until busybox timeout 2 busybox wget -qO- -Yoff "http://${address#tcp://}/ready"; do busybox sleep 0.5; done
          {{- include "nacos-prestop.confinement" . | nindent 10 }}
