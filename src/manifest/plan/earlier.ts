import { Refusal } from '../errors.ts';
import { isFields, isNamed, listAt, valueAt } from '../values.ts';
import { gracePeriodOf } from '../workload/pod-template.ts';
import { FILL_NAME } from '../workload/shared-dir.ts';
import { findSidecar, SIDECAR_NAME } from '../workload/sidecar.ts';
import { asWorkload, type PlacedContainer, type Workload } from '../workload/workload.ts';
import { undoChanges } from './changes.ts';
import { readRecord, type InjectionRecord } from './record.ts';

/** What an earlier run left, so that a later one changes only what it is told to. */
export interface Earlier {
  readonly record: InjectionRecord;
  readonly sidecar: PlacedContainer | undefined;
  readonly written: unknown;
  readonly writtenFill: unknown;
  readonly gracePeriod: number;
}

export function earlierRunIn(workload: Workload): Earlier | undefined {
  const record = readRecord(workload.value);
  if (!record) return undefined;
  const sidecar = findSidecar(workload);
  if (sidecar && sidecar.name !== SIDECAR_NAME)
    throw new Refusal(`its sidecar was renamed: call it ${SIDECAR_NAME} again`);
  const written = sidecar && valueAt(workload.value, sidecar.path);
  const writtenFill = listAt(workload.value, [...workload.specPath, 'initContainers']).find(
    isNamed(FILL_NAME),
  );
  return { record, sidecar, written, writtenFill, gracePeriod: gracePeriodOf(workload.pod) };
}

export function withoutInjection(workload: Workload, { record }: Earlier): Workload {
  const value = undoChanges(workload.value, workload.specPath, record);
  const original = isFields(value) ? asWorkload({ ...workload, value }) : undefined;
  if (typeof original !== 'object') throw new Refusal('it has no container besides the sidecar');
  return original;
}
