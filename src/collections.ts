/** `Map.groupBy`, with a type that knows that no group is empty. */
export function groupBy<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  return Map.groupBy(items, keyOf) as Map<Key, [Item, ...Item[]]>;
}

export function uniqueBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return [...new Map(Array.from(items, (item) => [key(item), item])).values()];
}
