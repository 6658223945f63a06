/** A mean in which older samples count for less, so its `weight` need not be whole. */
export interface Mean {
  weight: number;
  sum: number;
}

export const noSamples: Readonly<Mean> = { weight: 0, sum: 0 };

export const scaled = ({ weight, sum }: Mean, by: number): Mean => ({ weight: weight * by, sum: sum * by });

/** Exact up to a weight of `window`. From there on, what is older shrinks to make room. */
export function withSamples(older: Mean, newer: Mean, window: number): Mean {
  if (newer.weight >= window) return scaled(newer, window / newer.weight);
  const kept = older.weight + newer.weight > window ? scaled(older, (window - newer.weight) / older.weight) : older;
  return { weight: kept.weight + newer.weight, sum: kept.sum + newer.sum };
}
