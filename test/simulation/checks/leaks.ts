import type { Scene } from "../scene.ts";

/** What is meant to last: the state of policies, which they bound; the lists of pauses and of workflows; and dead letters, with their holds. */
const standing = [
  / in (window:.*|bars)$/,
  / in (breakers|streak:.*|failing:.*)$|^breaker:.* in timers$/,
  /^pauses$| in busy:Workflow$/,
  / in dead-letters$|^dead-letter-alert:|^letter:.* in referrers:| in holds:letter$/,
  // Not for good, but for two minutes, which is longer than a run.
  / in askers$/,
];

/** Notes every key that is written, and gives the function that lists what the store still holds for good. */
export function trackLeaks({ cluster, witness, plan }: Scene): () => Promise<string[]> {
  const lasting = new Set<string>();
  const indexes = new Set<string>();
  cluster.store.listeners.push(({ writes }) => {
    for (const write of writes) {
      // Nothing here damages the store, so a repair shows a bug: in a commit, or in the reconciler's guards.
      if (write.op === "put" && (write.ttlMs === undefined || write.key === "repairs")) lasting.add(write.key);
      else if (write.op === "put") lasting.delete(write.key);
      else if (write.op === "take") indexes.add(write.held);
      for (const { index } of [write, ...(write.meters ?? [])]) if (index) indexes.add(index);
    }
  });
  return async () => {
    const [keys, names, ids] = [[...lasting], [...indexes], [...witness.tasks.keys()]];
    const query = { records: keys, claims: ids, ranges: names.map((index) => ({ index, limit: Infinity })) };
    const { records, claims, ranges } = await cluster.store.direct.read(plan.namespace, query);
    const held = [
      ...ids.filter((_, at) => claims[at]).map((id) => `a claim on ${id}`),
      ...names.flatMap((index, at) => ranges[at].map(({ member }) => `${member} in ${index}`)),
      ...keys.filter((_, at) => records[at]),
    ];
    const canaries = Object.entries(plan.routings.at(-1).of).map(
      ([capability, { canary }]) => new RegExp(`^rollout:${capability}:.*weight%22%3A${canary}%2C`),
    );
    const isOfCanary = (entry: string) => canaries.some((pattern) => pattern.test(entry));
    return held.filter((entry) => !isOfCanary(entry) && !standing.some((pattern) => pattern.test(entry)));
  };
}
