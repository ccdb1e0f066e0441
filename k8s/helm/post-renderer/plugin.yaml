# Helm 4 takes post-renderers only as plugins. Helm 3 runs the program directly.
apiVersion: v1
type: postrenderer/v1
name: nacos-prestop
version: 0.2.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: nacos-prestop
