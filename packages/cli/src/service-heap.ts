// How a service's process collects garbage. V8 reads both flags as it goes, so they need not be on Node's command line.
import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { type Footprint, growthPercentOf } from "./heap-growth.ts";

/** Young collections come many times a second under load, and memory does not change as fast. */
const reviewMs = 250;

export function tuneHeap(): void {
  // After one burst, V8 would make every later task's objects in the old generation, where they keep young ones alive.
  setFlagsFromString("--no-allocation-site-pretenuring");
  let collected = footprint();
  let reviewedAt = 0;
  const limitGrowth = ({ otherBytes }: Footprint): void => {
    reviewedAt = performance.now();
    setFlagsFromString(`--heap-growing-percent=${growthPercentOf(collected, otherBytes)}`);
  };
  limitGrowth(collected);
  // Not after full collections alone: between two of them, thousands of instances can connect.
  new PerformanceObserver((list) => {
    if (list.getEntries().some(isFullCollection)) {
      collected = footprint();
      limitGrowth(collected);
    } else if (performance.now() - reviewedAt >= reviewMs) limitGrowth(footprint());
  }).observe({ type: "gc" });
}

function isFullCollection(entry: PerformanceEntry): boolean {
  return "detail" in entry && (entry.detail as NodeGCPerformanceDetail).kind === constants.NODE_PERFORMANCE_GC_MAJOR;
}

function footprint(): Footprint {
  const oldBytes = getHeapSpaceStatistics()
    .filter(({ space_name }) => !space_name.startsWith("new_"))
    .reduce((sum, { physical_space_size }) => sum + physical_space_size, 0);
  return { usedBytes: getHeapStatistics().used_heap_size, otherBytes: process.memoryUsage.rss() - oldBytes };
}
