// What the tests of order and flow set up and look at. A `scene` is what `useTwoRouters` gives.

/** Puts Policies and Limits in force on both routers. A document with a `capability` needs no `kind`. */
export async function configure({ caller, host }, ...documents: object[]) {
  const text = JSON.stringify(
    documents.map((fields) => ({ kind: "capability" in fields ? "Policy" : "Limit", ...fields })),
  );
  for (const client of [caller, host]) await client.config.apply([{ name: "test.json", text }], { prune: true });
}

/** One instance on each router. */
export function serveOnBoth({ caller, host }, capabilities, card = {}) {
  return Promise.all(
    [caller, host].map((client) => client.serve({ name: "worker", capabilities, onError() {}, ...card })),
  );
}

/** Makes capabilities known with no instance left, so that tasks can be queued before any is taken. */
export async function makeKnown({ serve }, ...names: string[]) {
  await (await serve(Object.fromEntries(names.map((name) => [name, () => {}])))).close();
}

/** When the mesh started each attempt of these tasks, by its own clock, in order. */
export async function startTimes(handles): Promise<number[]> {
  const tasks = await Promise.all(handles.map((handle) => handle.get()));
  return tasks.flatMap(({ attempts }) => attempts.map(({ startedAt }) => startedAt.getTime())).sort((a, b) => a - b);
}

/** The most of these times, which are in order, that fall within any one period. */
export function mostWithin(times: number[], periodMs: number): number {
  return Math.max(...times.map((from, at) => times.slice(at).filter((time) => time < from + periodMs).length));
}

/** Wraps handlers to count how many of them run at once. */
export function overlapCounter() {
  const counter = {
    now: 0,
    most: 0,
    counting:
      (handler) =>
      async (...args) => {
        counter.most = Math.max(counter.most, ++counter.now);
        try {
          return await handler(...args);
        } finally {
          counter.now--;
        }
      },
  };
  return counter;
}
