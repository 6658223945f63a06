export function dateOf(atMs: bigint): Date {
  return new Date(Number(atMs));
}

/** The protocol gives 0 for a time that has not come. */
export function dateIfSet(atMs: bigint): Date | undefined {
  return atMs === 0n ? undefined : dateOf(atMs);
}
