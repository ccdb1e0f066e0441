/** The shared folder as it stands in a pod: the volume, the hook helper and the starter. */
import type { ContainerConfig } from './container-config.ts';
import type { Container } from './pod-template.ts';

export const SHARED_DIR = '/nacos-prestop';
export const HELPER = `${SHARED_DIR}/prestop`;
export const POD_TOKEN_FILE = `${SHARED_DIR}/token`;
/** The init container that fills the folder for a classic sidecar, which may start after the app. */
export const FILL_NAME = 'nacos-prestop-fill';

/** The cluster autoscaler takes an emptyDir on disk for data that it must not evict, but not one in memory. */
export const SHARED_VOLUME = { name: 'nacos-prestop', emptyDir: { medium: 'Memory', sizeLimit: '32Mi' } };
export const SHARED_MOUNT = { name: SHARED_VOLUME.name, mountPath: SHARED_DIR };

/** Many images set JAVA_TOOL_OPTIONS for another agent, and a pod's value would replace theirs. */
export const JAVA_OPTIONS = '_JAVA_OPTIONS';
/** What the app's own JAVA_OPTIONS is renamed to, where it has no text to add to. */
export const KEPT_JAVA_OPTIONS = '_JAVA_OPTIONS_OF_THE_APP';
export const STARTER_OPTION = `-javaagent:${SHARED_DIR}/nacos-prestop.jar`;
export const NO_SHORT_CACHES = '=no-short-caches';

export function runsHelper({ lifecycle }: Container): boolean {
  return lifecycle?.preStop?.exec?.command.includes(HELPER) ?? false;
}

/** Undefined if the container does not attach the starter from the shared folder. */
export function attachedStarterOf({ container }: ContainerConfig): { hasShortCaches: boolean } | undefined {
  const texts = [...container.env.map(({ value }) => value ?? ''), ...container.command, ...container.args];
  const text = texts.find((each) => each.includes(STARTER_OPTION));
  return text === undefined
    ? undefined
    : { hasShortCaches: !text.includes(STARTER_OPTION + NO_SHORT_CACHES) };
}
