interface Linked {
  id: string;
  parents: readonly string[];
}

/** At most `max` entries, those with the fewest links between them and `id`, in their given order. */
export function nearest<Entry extends Linked>(entries: readonly Entry[], id: string, max: number): Entry[] {
  const neighbours = new Map(entries.map((entry) => [entry.id, [...entry.parents]]));
  for (const entry of entries) for (const parent of entry.parents) neighbours.get(parent)?.push(entry.id);
  const found = new Set([id]);
  // A set's iteration reaches what is added during it.
  for (const near of found) {
    for (const next of neighbours.get(near) ?? []) if (found.size < max && neighbours.has(next)) found.add(next);
  }
  return entries.filter((entry) => found.has(entry.id));
}
