# The image of the webhook and of the sidecars. Required.
image: ''
# A Secret for pulling it, under this name here and in each labelled namespace.
imagePullSecret: ''

# For apps whose pods name no Nacos server, such as nacos.nacos:8848.
nacos: ''
# For apps whose pods name no login: a Secret in the app's namespace, with the keys username and password.
loginSecret: ''
# The sidecar's cpu and memory, under requests and limits.
resources: {}
# Any other nacos-prestop/ annotation, for the pods that do not set it. Example: {drain-time: 20s}.
defaults: {}

webhook:
  replicas: 2
  logLevel: info
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  nodeSelector: {}
  tolerations: []
  priorityClassName: ''

# These need the Prometheus Operator.
monitoring:
  # Scrape the webhook, and the sidecars of all namespaces.
  monitors: false
  alerts: false
  # What your Prometheus selects monitors and rules by.
  labels: {}
