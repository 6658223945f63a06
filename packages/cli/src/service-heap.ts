// How a service's process collects garbage. V8 reads both flags as it goes, so they need not be on Node's command line.
import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/** The garbage that may gather between two full collections. Less would have a busy router make several a second. */
const slackBytes = 64 * 1024 * 1024;
/** A large heap gets this much at least, so that the time spent on it stays in proportion to its garbage. */
const minGrowthPercent = 40;
/** Each percentage is applied at the next collection, by when far more may be alive. */
const maxGrowthPercent = 200;

export function tuneHeap(): void {
  // After one burst, V8 would make every later task's objects in the old generation, where they keep young ones alive.
  setFlagsFromString("--no-allocation-site-pretenuring");
  limitGrowth();
  new PerformanceObserver((list) => {
    if (list.getEntries().some(isFullCollection)) limitGrowth();
  }).observe({ type: "gc" });
}

function isFullCollection(entry: PerformanceEntry): boolean {
  return "detail" in entry && (entry.detail as NodeGCPerformanceDetail).kind === constants.NODE_PERFORMANCE_GC_MAJOR;
}

/** Left to itself, V8 lets a heap grow to four times what is alive, which is too little for a small one and too much for a large. */
function limitGrowth(): void {
  const percent = Math.round((100 * slackBytes) / getHeapStatistics().used_heap_size);
  setFlagsFromString(`--heap-growing-percent=${Math.min(maxGrowthPercent, Math.max(minGrowthPercent, percent))}`);
}
