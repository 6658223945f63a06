import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const maxGrowthBytes = 32 * 1024 * 1024;

let collect: (() => void) | undefined;
/** The least that was held outside the heap since the last collection. */
let floorBytes = Number.POSITIVE_INFINITY;

/**
 * To be called for each chunk of a blob. One leaves several dead copies outside the heap, in sockets' and drivers'
 * buffers, and V8 lets more than 64 MiB of those gather before it collects them. The process then keeps that memory.
 */
export function shedDeadBuffers(): void {
  const bytes = getHeapStatistics().external_memory;
  floorBytes = Math.min(floorBytes, bytes);
  if (bytes - floorBytes < maxGrowthBytes) return;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
  }
  collect?.();
  floorBytes = Number.POSITIVE_INFINITY;
}
