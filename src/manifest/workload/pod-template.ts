/** The parts of a pod that inject and check read. Everything else passes through unseen. */
import * as v from 'valibot';

const text = v.pipe(v.union([v.string(), v.number(), v.boolean()]), v.transform(String));
const optional = <T extends v.GenericSchema>(schema: T): v.NullishSchema<T, undefined> => v.nullish(schema);
const listOf = <T extends v.GenericSchema>(item: T): v.NullishSchema<v.ArraySchema<T, undefined>, never[]> =>
  v.nullish(v.array(item), []);
const wholeNumber = v.pipe(text, v.digits(), v.transform(Number));
const strings = v.nullish(v.record(v.string(), v.unknown()), {});
const reference = v.looseObject({ name: optional(text), key: optional(text) });

const Variable = v.object({
  name: text,
  value: optional(text),
  valueFrom: optional(
    v.looseObject({
      configMapKeyRef: optional(reference),
      fieldRef: optional(v.looseObject({ fieldPath: optional(text) })),
    }),
  ),
});

const Handler = v.object({
  exec: optional(v.object({ command: listOf(text) })),
  httpGet: optional(
    v.object({
      path: optional(text),
      host: optional(text),
      scheme: optional(text),
      port: optional(v.union([v.string(), v.number()])),
      httpHeaders: listOf(v.object({ name: text, value: text })),
    }),
  ),
  grpc: optional(v.object({ port: optional(text), service: optional(text) })),
  periodSeconds: optional(text),
  timeoutSeconds: optional(text),
  failureThreshold: optional(text),
  successThreshold: optional(text),
  sleep: optional(v.object({ seconds: wholeNumber })),
  tcpSocket: optional(v.object({ host: optional(text), port: optional(text) })),
  terminationGracePeriodSeconds: optional(wholeNumber),
});

const SecurityContext = v.object({ runAsUser: optional(v.unknown()) });

const Container = v.object({
  name: v.nullish(text, ''),
  image: v.nullish(text, ''),
  command: listOf(text),
  args: listOf(text),
  env: listOf(Variable),
  envFrom: listOf(
    v.object({ prefix: optional(text), configMapRef: optional(reference), secretRef: optional(reference) }),
  ),
  ports: listOf(v.object({ name: optional(text), containerPort: optional(text), hostPort: optional(text) })),
  volumeMounts: listOf(v.looseObject({ name: text, mountPath: text })),
  lifecycle: optional(v.object({ preStop: optional(Handler), postStart: optional(Handler) })),
  readinessProbe: optional(Handler),
  livenessProbe: optional(Handler),
  startupProbe: optional(Handler),
  restartPolicy: optional(text),
  securityContext: optional(SecurityContext),
});

export const PodTemplate = v.object({
  metadata: v.nullish(v.object({ labels: strings, annotations: strings }), {}),
  spec: v.object({
    containers: listOf(Container),
    initContainers: listOf(Container),
    volumes: listOf(
      v.object({ name: text, configMap: optional(reference), emptyDir: v.optional(v.unknown()) }),
    ),
    hostname: optional(text),
    hostNetwork: optional(v.boolean()),
    shareProcessNamespace: optional(v.boolean()),
    terminationGracePeriodSeconds: optional(wholeNumber),
    securityContext: optional(SecurityContext),
  }),
});

export type PodTemplate = v.InferOutput<typeof PodTemplate>;
export type Container = v.InferOutput<typeof Container>;
export type Handler = v.InferOutput<typeof Handler>;
export type Variable = v.InferOutput<typeof Variable>;

export function gracePeriodOf(pod: PodTemplate): number {
  const KUBERNETES_DEFAULT = 30;
  return pod.spec.terminationGracePeriodSeconds ?? KUBERNETES_DEFAULT;
}

/** The name of the container that kubectl takes when none is given. */
export function defaultContainerOf({ metadata }: PodTemplate): unknown {
  return metadata.annotations['kubectl.kubernetes.io/default-container'];
}
