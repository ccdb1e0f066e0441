# Adds the sidecar to every Deployment, StatefulSet and DaemonSet labelled nacos-prestop: enabled.
# The app must be the first container, and the ConfigMap nacos-prestop must hold the key nacos.
# The pod annotation nacos-prestop/probes states the pod's probes, as in 8080/health@10s.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - hook.yaml
patches:
  - path: sidecar.yaml
    target:
      kind: Deployment|StatefulSet|DaemonSet
      labelSelector: nacos-prestop=enabled
# A patch would need the app container's name, or would overwrite its postStart hook.
replacements:
  - source:
      kind: NacosPrestopHook
      fieldPath: httpGet
    targets:
      - select:
          kind: Deployment
          labelSelector: nacos-prestop=enabled
        fieldPaths: [spec.template.spec.containers.0.lifecycle.preStop.httpGet]
        options: { create: true }
      - select:
          kind: StatefulSet
          labelSelector: nacos-prestop=enabled
        fieldPaths: [spec.template.spec.containers.0.lifecycle.preStop.httpGet]
        options: { create: true }
      - select:
          kind: DaemonSet
          labelSelector: nacos-prestop=enabled
        fieldPaths: [spec.template.spec.containers.0.lifecycle.preStop.httpGet]
        options: { create: true }
