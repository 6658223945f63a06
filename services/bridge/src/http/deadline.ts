import { once, setMaxListeners } from "node:events";
import { maxTimerMs } from "@agent-reach/protocol";

/** The time that a piece of work has in all, however many requests it takes and however slowly replies drip. */
export interface Deadline {
  signal: AbortSignal;
  ms: number;
}

export async function within<T>(
  ms: number,
  canceled: AbortSignal,
  work: (deadline: Deadline) => Promise<T>,
): Promise<T> {
  canceled.throwIfAborted();
  const controller = new AbortController();
  // Each redirect and each endpoint that is tried adds listeners.
  setMaxListeners(0, controller.signal);
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, Math.min(ms, maxTimerMs));
  canceled.addEventListener("abort", abort);
  try {
    return await work({ signal: controller.signal, ms });
  } catch (error) {
    throw canceled.aborted ? canceled.reason : error;
  } finally {
    clearTimeout(timer);
    canceled.removeEventListener("abort", abort);
    // Ends any reply that was left unread.
    abort();
  }
}

/** For work that does not heed the signal itself. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = signal.aborted ? Promise.resolve() : once(signal, "abort");
  return Promise.race([work, aborted.then(() => Promise.reject(signal.reason))]);
}
