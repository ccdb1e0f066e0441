import { seconds } from '../../duration.ts';
import { hasCacheBeans } from '../workload/cache-beans.ts';
import { findProperty } from '../workload/properties.ts';
import type { Property } from '../workload/properties.ts';
import { cachePropertiesOf, millisOf, SHORT_CACHE_MS, SHORT_CACHES } from '../workload/spring.ts';
import type { Fault, Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

const rule = 'own-cache-mismatch';
const STOCK_RIBBON_MS = 30_000;

/** Providers believe `--own-cache`, so the app's caches must be no longer than it says. */
export function* ownCacheFaults(app: Subject, settings: WrittenSettings): Generator<Fault> {
  const { ownCache } = settings.values;
  const caches = cachePropertiesOf(app);
  const name = settings.nameOf('ownCache');
  const path = settings.pathOf('ownCache');
  const areShort = Object.entries(SHORT_CACHES).every(
    ([each, value]) => findProperty(caches, each)?.literal === value,
  );
  if (ownCache === undefined) {
    if (!areShort || caches.length > Object.keys(SHORT_CACHES).length || settings.mayHave('ownCache')) return;
    const cause = "the app's caches are short, but its sidecar does not say so, and providers hold in full";
    yield { rule, path, cause, fix: `set ${name} to ${seconds(SHORT_CACHE_MS)}` };
    return;
  }

  const declared = `the sidecar declares a ${seconds(ownCache)} cache`;
  if (areShort && ownCache < STOCK_RIBBON_MS && !hasCacheBeans(app.workload.pod, app.container)) {
    const cause = `${declared}, but the pod lacks the file that keeps Nacos Config from outranking its variables`;
    yield { rule, path, cause, fix: 'run nacos-prestop inject --short-caches' };
  }
  const isOff = findProperty(caches, 'spring.cloud.loadbalancer.cache.enabled')?.literal === 'false';
  const inForce = caches.filter(
    (property) =>
      findProperty(caches, property.name) === property &&
      !(isOff && property.key.includes('loadbalancercache')),
  );
  const bounds = inForce.flatMap((property) => boundOf(property).map((ms) => ({ property, ms })));
  for (const { property } of bounds.filter(({ ms }) => ms > ownCache)) {
    const cause = `${declared}, but ${property.name} allows a longer one: providers will stop too early`;
    yield { rule, path: property.path, cause, fix: `shorten it, or raise ${name}` };
  }
  // Other apps have no such cache.
  const isSpringCloud = app.properties.some(({ key }) => key.startsWith('springcloud'));
  if (
    isSpringCloud &&
    !isOff &&
    bounds.length === 0 &&
    ownCache < STOCK_RIBBON_MS &&
    app.environment.unseen.length === 0
  ) {
    const cause = `${declared}, but nothing in the manifest shortens Spring Cloud's`;
    yield { rule, path, cause, fix: `run nacos-prestop inject --short-caches, or remove ${name}` };
  }
}

/** How long the property lets a list live, if it says. A value that the input lacks is taken on trust. */
function boundOf(property: Property): number[] {
  const { key, literal } = property;
  if (!/(refreshinterval|ttl|spec)$/.test(key)) return [];
  if (literal === undefined) return [0];
  // Under traffic only expireAfterWrite ever ends a Caffeine entry.
  const length = key.endsWith('spec') ? /expireAfterWrite=(\w+)/.exec(literal)?.[1] : literal;
  const ms = millisOf({ ...property, literal: length }) ?? Infinity;
  return [key.endsWith('refreshinterval') ? Math.max(ms, SHORT_CACHE_MS) : ms];
}
