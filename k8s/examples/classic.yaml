# An app that registers in Nacos. Replace the image and the Nacos address with your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  annotations:
    nacos-prestop/injected: '{"version":3,"app":"orders","hook":true,"sharedDir":true,"attached":true,"derived":["PRESTOP_NACOS","PRESTOP_PROBES","PRESTOP_SHARED_DIR","PRESTOP_TOKEN_FILE"],"pod":{"terminationGracePeriodSeconds":80}}'
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      # Some callers never let go of a service's last instance, so start the new pod first.
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: orders
          image: registry.example.com/orders:1.0.0
          env:
            - name: SPRING_CLOUD_NACOS_DISCOVERY_SERVERADDR
              value: nacos.nacos.svc:8848
            - name: _JAVA_OPTIONS
              value: -javaagent:/nacos-prestop/nacos-prestop.jar
          ports:
            - name: http
              containerPort: 8080
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: nacos-prestop
              mountPath: /nacos-prestop
          lifecycle:
            preStop:
              exec:
                command:
                  - /nacos-prestop/prestop
        - name: nacos-prestop
          image: nacos-prestop:0.2.0
          args:
            - serve
          env:
            - name: PRESTOP_NACOS
              value: nacos.nacos.svc:8848
            - name: PRESTOP_GRACE_PERIOD
              value: 80s
            - name: PRESTOP_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIPs
            - name: PRESTOP_HOST_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: PRESTOP_PROBES
              value: none
            - name: PRESTOP_SHARED_DIR
              value: /nacos-prestop
            - name: PRESTOP_TOKEN_FILE
              value: /nacos-prestop/token
          ports:
            - name: nacos-prestop
              containerPort: 18848
          startupProbe:
            exec:
              command:
                - busybox
                - wget
                - -qO-
                - -Yoff
                - http://127.0.0.1:18848/healthz
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet:
              path: /ready
              port: 18848
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command:
                - busybox
                - wget
                - -qO-
                - -Yoff
                - http://127.0.0.1:18848/healthz
            periodSeconds: 30
            failureThreshold: 3
            timeoutSeconds: 5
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
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: nacos-prestop
              mountPath: /nacos-prestop
      volumes:
        - name: nacos-prestop
          emptyDir:
            medium: Memory
            sizeLimit: 32Mi
      initContainers:
        - name: nacos-prestop-fill
          image: nacos-prestop:0.2.0
          args:
            - fill
          env:
            - name: PRESTOP_GRACE_PERIOD
              value: 80s
            - name: PRESTOP_SHARED_DIR
              value: /nacos-prestop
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
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: nacos-prestop
              mountPath: /nacos-prestop
      terminationGracePeriodSeconds: 80
---
# A drain then stops one pod at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: orders
