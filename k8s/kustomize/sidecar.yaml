apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # Change this and PRESTOP_GRACE_PERIOD together.
      terminationGracePeriodSeconds: 80
      initContainers:
        - name: nacos-prestop
          image: nacos-prestop:0.2.0
          restartPolicy: Always
          args:
            - serve
          env:
            - name: PRESTOP_NACOS
              valueFrom:
                configMapKeyRef:
                  name: nacos-prestop
                  key: nacos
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
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['nacos-prestop/probes']
          ports:
            - name: nacos-prestop
              containerPort: 18848
          startupProbe:
            httpGet:
              path: /startup
              port: 18848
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
            httpGet:
              path: /healthz
              port: 18848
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
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
