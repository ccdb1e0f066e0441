import * as v from 'valibot';

const Selector = v.object({
  matchLabels: v.nullish(v.record(v.string(), v.unknown()), {}),
  matchExpressions: v.nullish(
    v.array(v.object({ key: v.string(), operator: v.string(), values: v.nullish(v.array(v.unknown()), []) })),
    [],
  ),
});

/** A Kubernetes label selector. An empty one selects everything, and a missing one nothing. */
export function selects(selector: unknown, labels: Readonly<Record<string, unknown>>): boolean {
  const { success, output } = v.safeParse(Selector, selector);
  if (!success) return false;
  const meets = ({ key, operator, values }: (typeof output.matchExpressions)[number]): boolean => {
    const isPresent = Object.hasOwn(labels, key);
    const isIn = isPresent && values.includes(labels[key]);
    return { In: isIn, NotIn: !isIn, Exists: isPresent, DoesNotExist: !isPresent }[operator] ?? false;
  };
  return (
    Object.entries(output.matchLabels).every(([key, value]) => labels[key] === value) &&
    output.matchExpressions.every(meets)
  );
}
