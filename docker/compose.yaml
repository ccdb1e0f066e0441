# Nacos, two providers with a sidecar each, and a caller under load. See docs/compose.md.
name: nacos-prestop

x-sidecar: &sidecar
  image: ${SIDECAR_IMAGE:-nacos-prestop:local}
  pull_policy: never
  environment:
    PRESTOP_NACOS: nacos:8848
    PRESTOP_APP_PORT: '8080'
    PRESTOP_GRACE_PERIOD: 30s
    PRESTOP_DRAIN_TIME: 10s
    # The demo's caller keeps a list for 2 s. Leave this out for stock Spring callers, and allow 70 s above.
    PRESTOP_CALLER_CACHE: 5s
    PRESTOP_SHARED_DIR: /nacos-prestop
    PRESTOP_TOKEN_FILE: /nacos-prestop/token
  # It passes once the sidecar has filled the shared folder.
  healthcheck:
    test: [CMD, busybox, wget, -qO-, -Yoff, 'http://127.0.0.1:18848/healthz']
    interval: 2s
    start_period: 1m
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  depends_on:
    nacos: { condition: service_healthy }

x-demo: &demo
  image: ${DEMO_IMAGE:-nacos-prestop-demo:local}
  pull_policy: never

x-provider: &provider
  <<: *demo
  command: [node, provider.js]
  # A JVM also gets the starter with this. Other programs ignore it.
  environment:
    _JAVA_OPTIONS: -javaagent:/nacos-prestop/nacos-prestop.jar
  pre_stop:
    - command: [/nacos-prestop/prestop]
  # Counts from the end of pre_stop: the app's drain time.
  stop_grace_period: 10s

services:
  nacos:
    image: ${NACOS_IMAGE:-nacos/nacos-server:v2.5.1-slim}
    environment: { MODE: standalone }
    ports: ['127.0.0.1:${NACOS_PORT:-8848}:8848']
    healthcheck:
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8848 && printf 'GET /nacos/v1/ns/service/list?pageNo=1&pageSize=1 HTTP/1.0\r\n\r\n' >&3 && grep -q count <&3
      interval: 2s
      start_period: 5m

  # The app joins the sidecar's network, never the reverse: compose stops the one that joined first,
  # and the sidecar must still be there to answer the app's hook.
  provider-a:
    <<: *provider
    network_mode: service:sidecar-a
    volumes: ['shared-a:/nacos-prestop']
    depends_on:
      sidecar-a: { condition: service_healthy }
  sidecar-a:
    <<: *sidecar
    volumes: ['shared-a:/nacos-prestop']
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: [NODE_IMAGE, MAVEN_IMAGE]

  provider-b:
    <<: *provider
    network_mode: service:sidecar-b
    volumes: ['shared-b:/nacos-prestop']
    depends_on:
      sidecar-b: { condition: service_healthy }
  sidecar-b:
    <<: *sidecar
    volumes: ['shared-b:/nacos-prestop']

  caller:
    <<: *demo
    build:
      context: ..
      dockerfile: docker/demo/Dockerfile
      args: [NODE_IMAGE]
    command: [node, caller.js]
    ports: ['127.0.0.1:${CALLER_PORT:-8080}:8080']
    depends_on: [provider-a, provider-b]

# One for each pair.
volumes:
  shared-a:
  shared-b:
