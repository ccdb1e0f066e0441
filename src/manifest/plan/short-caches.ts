import { seconds } from '../../duration.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { cachePropertiesOf, otherMentionOfCaches, SHORT_CACHE_MS } from '../workload/spring.ts';
import type { SidecarSettings } from './sidecar-settings.ts';

/** What --short-caches adds to the default. A declaration that is too short loses requests, so any doubt means none. */
export function declareShortCaches(
  app: ContainerConfig,
  hasStarter: boolean,
  settings: SidecarSettings,
  note: (text: string) => void,
): void {
  if (settings.has('ownCache')) return;
  const doubt = hasStarter ? doubtAbout(app) : 'the starter, which shortens them, is not attached';
  if (doubt === undefined) settings.derive('ownCache', { value: seconds(SHORT_CACHE_MS) });
  else note(`short caches are not declared, since ${doubt}`);
}

function doubtAbout(app: ContainerConfig): string | undefined {
  const own = cachePropertiesOf(app)[0]?.name ?? otherMentionOfCaches(app);
  if (own) return `the manifest has a setting of its own in ${own}: remove that, or pass --own-cache`;
  const hidden = app.properties.find(
    ({ key, literal }) => literal === undefined && /(opts|options|args|arguments|applicationjson)$/.test(key),
  );
  const unseen = app.environment.unseen[0] ?? hidden?.name;
  return (
    unseen &&
    `${unseen} may override them: add its source to the input, or pass --own-cache ${seconds(SHORT_CACHE_MS)}`
  );
}
