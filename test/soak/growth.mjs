/** What a process may gain without a leak: compiled code, and whatever was under way just as it was looked at. */
const noise = { heapMb: 4, timers: 40, listeners: 100 };

/** A sentence for each thing that grew between two samples, which give each process's holdings by its name. */
export function growthBetween(earlier, later, during) {
  return Object.entries(later).flatMap(([name, holdings]) =>
    Object.entries(holdings)
      .filter(([what, amount]) => amount > earlier[name][what] + noise[what])
      .map(([what, amount]) => `${name}: ${what} grew from ${earlier[name][what]} to ${amount} ${during}`),
  );
}
