/** Each line of either text behind "-", "+" or " ". A document has a few dozen lines at most, whatever its size. */
export function lineDiff(before: readonly string[], after: readonly string[]): string[] {
  // `common[i][j]` is how many lines can be kept of those from `before[i]` and `after[j]` on.
  const common = Array.from({ length: before.length }, (): number[] => []);
  const kept = (i: number, j: number): number => common[i]?.[j] ?? 0;
  for (const [i, row] of [...common.entries()].reverse()) {
    for (let j = after.length - 1; j >= 0; j--) {
      row[j] = before[i] === after[j] ? kept(i + 1, j + 1) + 1 : Math.max(kept(i + 1, j), kept(i, j + 1));
    }
  }
  const lines: string[] = [];
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    if (before[i] === after[j]) {
      lines.push(`  ${before[i++]}`);
      j++;
    } else if (i < before.length && kept(i + 1, j) >= kept(i, j + 1)) lines.push(`- ${before[i++]}`);
    else lines.push(`+ ${after[j++]}`);
  }
  return lines;
}
