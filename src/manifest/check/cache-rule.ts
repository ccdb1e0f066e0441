import { seconds } from '../../duration.ts';
import { findProperty, type Property } from '../workload/properties.ts';
import { attachedStarterOf } from '../workload/shared-dir.ts';
import { cachePropertiesOf, millisOf, SHORT_CACHE_MS } from '../workload/spring.ts';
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
  if (ownCache === undefined) return;

  const declared = `the sidecar declares a ${seconds(ownCache)} cache`;
  const isShortened = attachedStarterOf(app)?.hasShortCaches && ownCache >= SHORT_CACHE_MS;
  const needsShortening = !isShortened && ownCache < STOCK_RIBBON_MS;
  const fix = `run nacos-prestop inject --image IMAGE --short-caches, or remove ${name}`;
  const isOff = findProperty(caches, 'spring.cloud.loadbalancer.cache.enabled')?.literal === 'false';
  // Manifests of format 2 put their variables first through this one.
  if (needsShortening && isOff && !app.environment.variables.has('SPRING_MAIN_SOURCES')) {
    const cause = `${declared}, but without the starter Nacos Config can turn the app's cache back on`;
    yield { rule, path, cause, fix };
  }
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
    needsShortening &&
    app.environment.unseen.length === 0
  ) {
    const cause = `${declared}, but nothing in the manifest shortens Spring Cloud's`;
    yield { rule, path, cause, fix };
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
