// Amounts as people say them.

const units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function spoken(ms: number): string {
  const [unit, size] = units.find(([, each]) => ms >= each) ?? ["ms", 1];
  return `${Number((ms / size).toFixed(size === 1 ? 0 : 1))} ${unit}`;
}

/** For a noun whose plural ends in "s". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
