// An abort rejects every branch of a handler at once. In `const a = f(); const b = f(); await a; await b`, nothing awaits
// `b` yet, and Node would end the process for it. That promise is the handler's own, so only a listener can reach it.
import type { ReachError } from "@agent-reach/protocol";

const event = "unhandledRejection";
/** A chain of causes can be a cycle. */
const maxCauses = 16;
/** All copies of the SDK in a process share one listener. Two would each leave a real rejection to the other. */
const shared = Symbol.for("agent-reach.aborts");
const scope = globalThis as { [shared]?: WeakSet<object> };

/** Keeps the process alive if a promise that nothing awaits is rejected with `reason`, or with an error caused by it. */
export function excuseAbort(reason: ReachError): void {
  // Once only, so that a program which swaps the listeners out and back does not collect copies.
  if (!scope[shared]) listen();
  scope[shared] ??= new WeakSet();
  scope[shared].add(reason);
}

function listen(): void {
  if (!process.listeners(event).includes(onUnhandled)) process.on(event, onUnhandled);
}

function onUnhandled(reason: unknown): void {
  if (isAbort(reason) || process.listenerCount(event) > 1) return;
  // Any listener switches off what Node does by default, so Node is given this one again, with none.
  queueMicrotask(() => {
    process.off(event, onUnhandled);
    void Promise.reject(reason);
    setImmediate(listen);
  });
}

function isAbort(reason: unknown): boolean {
  let error = reason;
  for (let depth = 0; depth < maxCauses && error instanceof Error; depth++, error = error.cause) {
    if (scope[shared]?.has(error)) return true;
  }
  return false;
}
