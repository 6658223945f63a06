/**
 * Gives a function whose callers share runs of `work`, one run at a time. Each caller gets a run that started after
 * it called, so a burst costs two runs and nobody sees a stale result.
 */
export function sharedRun<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (next) return next;
    const run = running.then(() => {
      next = undefined;
      return work();
    });
    next = run;
    running = run.catch(() => {});
    return run;
  };
}
