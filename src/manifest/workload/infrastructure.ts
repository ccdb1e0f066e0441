/** Known software that is no Nacos app. `inject`, `check` and the webhook all go by these lists. */
import type { Container } from './pod-template.ts';

const oneOf = (words: string): string => `(${words.trim().split(/\s+/).join('|')})`;

const SERVERS = oneOf(`
  mysql\\d* mariadb percona postgres(ql)? postgis pgvector pgbouncer mssql tidb oceanbase mongo(db)? cassandra
  clickhouse influxdb tdengine neo4j milvus redis valkey memcached elasticsearch opensearch solr minio fastdfs etcd
  kafka zookeeper rabbitmq rocketmq activemq nats emqx mosquitto
  nginx openresty httpd haproxy traefik envoy apisix coredns
  prometheus alertmanager pushgateway grafana kibana logstash filebeat fluentd fluent-bit promtail zipkin
  jenkins gitlab sonarqube keycloak phpmyadmin adminer mongo-express kafdrop kafka-(ui|manager) redis-(stack|sentinel|cluster)
  sentinel-dashboard seata fescar dubbo-admin skywalking-(oap|ui) canal-(server|admin)
  rocketmq-(broker|namesrv|console(-ng)?|dashboard) rmq(namesrv|broker)
  nacos-(operator|controller|sync|k8s-sync|peer-finder-plugin|mysql(-master|-slave)?)`);
/** Someone may well call an app so. */
const COMMON_WORDS = oneOf(`
  nacos sentinel xxl-job(-admin)? oracle pulsar consul caddy kong loki tempo jaeger all-in-one nexus3? canal
  exporter provisioner operator ingress-controller (opentelemetry|otel)-collector(-contrib)?`);

const EDITION = '(-(server|oss|ce|alpine|unprivileged|master|slave|cluster|standalone))?';
const IS_NAMED = new RegExp(`^${SERVERS}${EDITION}$`);
const ENDS_IN_NAME = new RegExp(`(^|[-_])(${SERVERS}|${COMMON_WORDS})${EDITION}$`);
const DATABASE_PORTS = ['3306', '5432', '6379', '27017'];

/** What other injectors and common practice put beside an app. */
const COMPANION =
  /^(istio-proxy|linkerd-proxy|envoy|kuma-sidecar|consul-dataplane|daprd|vault-agent|otc-container|jaeger-agent|cloud-?sql-proxy|filebeat|fluent-?bit|fluentd|logtail|promtail|.*-exporter)$/;
const COMPANION_IMAGE = /^(proxyv2|filebeat|fluent-bit|fluentd|i?logtail|promtail|.+-exporter)$/;

/** Without its registry, folders, tag and digest. */
export function imageNameOf({ image }: Container): string {
  return image.slice(image.lastIndexOf('/') + 1).replace(/[:@].*/s, '');
}

export function isNacosServer(container: Container): boolean {
  return (
    /^(r-?)?nacos([-_]?server.*)?$/.test(imageNameOf(container)) ||
    container.ports.some(({ containerPort }) => containerPort === '8848') ||
    container.env.some(({ name }) => /^(PREFER_HOST_MODE|NACOS_REPLICAS)$/.test(name))
  );
}

/** It runs from the sidecar's image. */
export function isOurWebhook(container: Container): boolean {
  return imageNameOf(container) === 'nacos-prestop' && container.args[0] === 'webhook';
}

/** True whatever its variables say: a ConfigMap with the Nacos address is often given to every pod. */
export function isInfrastructure(container: Container): boolean {
  const hasDatabasePort = container.ports.some(({ containerPort }) =>
    DATABASE_PORTS.includes(containerPort ?? ''),
  );
  const setsUpDatabase = container.env.some(({ name }) => /^(MYSQL|MARIADB)_ROOT_PASSWORD$/.test(name));
  return (
    isNacosServer(container) ||
    isOurWebhook(container) ||
    IS_NAMED.test(imageNameOf(container)) ||
    (hasDatabasePort && setsUpDatabase) ||
    ((hasDatabasePort || setsUpDatabase) && mayBeInfrastructure(container))
  );
}

/** `shop-mysql` is mostly a database, but `orders-kafka` may be an app. */
export function mayBeInfrastructure(container: Container): boolean {
  return ENDS_IN_NAME.test(imageNameOf(container));
}

export function isCompanion(container: Container): boolean {
  return COMPANION.test(container.name) || COMPANION_IMAGE.test(imageNameOf(container));
}
