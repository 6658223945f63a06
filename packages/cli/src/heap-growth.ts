const mebibyte = 1024 * 1024;

/** The garbage that may gather between two full collections. Less would have a busy router make several a second. */
const usualSlackBytes = 64 * mebibyte;
/**
 * A process gives up slack to stay within this. It leaves room under 300 MB for what V8 adds to any limit, and for
 * what is allocated while it marks.
 */
const residentBudgetBytes = 216 * mebibyte;
/** A large heap gets this much at least, so that the time spent on it stays in proportion to its garbage. */
const minGrowthPercent = 30;
/** Each percentage is applied at the next collection, by when far more may be alive. */
const maxGrowthPercent = 200;

export interface Footprint {
  /** In the heap. */
  usedBytes: number;
  /** All that is resident but the old generation: code, connections, buffers and the young generation. */
  otherBytes: number;
}

/**
 * Left to itself, V8 lets a heap grow to four times what is alive, which is too little for a small one and too much for
 * a large. `collected` is the footprint after the last full collection, and `otherBytes` is as of now.
 */
export function growthPercentOf(collected: Footprint, otherBytes: number): number {
  // Connections that have come since are alive in the heap too, with about as much as they hold outside it.
  const liveBytes = collected.usedBytes + Math.max(0, otherBytes - collected.otherBytes);
  const withinBudget = (residentBudgetBytes - otherBytes - liveBytes) / liveBytes;
  const percent = Math.round(100 * Math.min(usualSlackBytes / collected.usedBytes, withinBudget));
  return Math.min(maxGrowthPercent, Math.max(minGrowthPercent, percent));
}
