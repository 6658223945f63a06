import { availableParallelism, totalmem } from "node:os";

/** Over a shorter span, CPU time says more about the scheduler than about the load. */
const minSpanMs = 50;

/** Measures what this process uses, as shares of what it may use. Its first span begins with the process. */
export class VitalsMeter {
  #at = 0;
  #usedMs = 0;
  #cpu = 0;

  read(): { cpu: number; memory: number } {
    const at = performance.now();
    if (at - this.#at >= minSpanMs) {
      const { user, system } = process.cpuUsage();
      const usedMs = (user + system) / 1000;
      this.#cpu = Math.min(1, (usedMs - this.#usedMs) / (at - this.#at) / availableParallelism());
      this.#at = at;
      this.#usedMs = usedMs;
    }
    // With no limit, `constrainedMemory` is 0 or else huge.
    const allowed = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
    return { cpu: this.#cpu, memory: Math.min(1, process.memoryUsage.rss() / allowed) };
  }
}
