export type Path = readonly (string | number)[];
export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isEmpty(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => {
    if (Array.isArray(value)) return typeof step === 'number' ? value[step] : undefined;
    return isFields(value) ? value[step] : undefined;
  }, root);
}

export function isNamed(name: string): (item: unknown) => boolean {
  return (item) => valueAt(item, ['name']) === name;
}

export function listAt(root: unknown, path: Path): readonly unknown[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

/** A copy with one value changed, or with its key left out when the value is undefined. */
export function withValue(root: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const child = withValue(valueAt(root, [step]), rest, value);
  if (Array.isArray(root) && typeof step === 'number') return root.with(step, child);
  const fields = { ...(isFields(root) ? root : {}), [step]: child };
  if (child === undefined) delete fields[step];
  return fields;
}
