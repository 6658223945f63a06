// For `node --import`: on SIGUSR2 the process collects its garbage, and prints what it still holds.
import { EventEmitter, getEventListeners } from "node:events";
import { queryObjects } from "node:v8";
import { isMainThread } from "node:worker_threads";

/** Whatever has had a listener, and a function that counts those that it has now. */
const watched = new Map();
const eventsOf = new WeakMap();

function watch(prototype, method, countOf) {
  const add = prototype[method];
  prototype[method] = function (event, ...rest) {
    if (!eventsOf.has(this)) {
      eventsOf.set(this, new Set());
      watched.set(new WeakRef(this), countOf);
    }
    eventsOf.get(this).add(event);
    return add.call(this, event, ...rest);
  };
}

function countListeners() {
  let count = 0;
  for (const [reference, countOf] of watched) {
    const target = reference.deref();
    if (target) for (const event of eventsOf.get(target)) count += countOf(target, event);
    else watched.delete(reference);
  }
  return count;
}

if (isMainThread) {
  for (const method of ["on", "addListener", "prependListener"]) {
    watch(EventEmitter.prototype, method, (emitter, event) => emitter.listenerCount(event));
  }
  watch(EventTarget.prototype, "addEventListener", (target, event) => getEventListeners(target, event).length);
  const Timeout = setTimeout(() => {}).constructor;
  let samples = 0;
  process.on("SIGUSR2", () => {
    // It collects the garbage first.
    const timers = queryObjects(Timeout);
    const listeners = countListeners();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    const heapMb = Number(((heapUsed + external) / 1e6).toFixed(1));
    console.log(`holds ${++samples} ${JSON.stringify({ heapMb, timers, listeners })}`);
  });
}
