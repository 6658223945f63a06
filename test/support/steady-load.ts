// Work that goes on through a fault, and the callers' and handlers' own record of it.
import { setTimeout as sleep } from "node:timers/promises";

/** A handler that doubles its input after `takesMs`, and the inputs that it has started on, in order. */
export function doubler(takesMs = 20) {
  const starts: number[] = [];
  async function double(n: number, task) {
    starts.push(n);
    task.progress(n);
    await sleep(takesMs);
    return 2 * n;
  }
  return { double, starts, repeats: () => starts.length - new Set(starts).size };
}

/** Submits `double` of 0, 1, 2... one every `everyMs`, whether or not the earlier ones have been answered. */
export function keepSubmitting(caller, { everyMs = 50, optionsOf = (_n: number) => ({}) } = {}) {
  const submits: Promise<void>[] = [];
  const accepted = [];
  const errors = [];
  const timer = setInterval(() => {
    const n = submits.length;
    submits.push(
      caller.submit("double", n, optionsOf(n)).then(
        (handle) => accepted.push({ n, handle }),
        (error) => errors.push(error),
      ),
    );
  }, everyMs).unref();

  return {
    accepted: () => accepted.length,

    /** Stops, and waits for every submit and every accepted task. `wrong` are those without their right output. */
    async finish() {
      clearInterval(timer);
      await Promise.all(submits);
      const outputs = await Promise.all(accepted.map(({ handle }) => handle.result().catch((error) => error)));
      const wrong = accepted.map(({ n }, i) => ({ n, output: outputs[i] })).filter(({ n, output }) => output !== 2 * n);
      return { errors, wrong };
    },
  };
}

/** Waits until the mesh has accepted `count` more. */
export function untilMoreAccepted({ expect }, load: ReturnType<typeof keepSubmitting>, count = 20) {
  return expect.poll(load.accepted).toBeGreaterThanOrEqual(load.accepted() + count);
}
