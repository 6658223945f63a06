import type { Scene } from "../scene.ts";

/** What is meant to last: the state of policies, which is bounded by them, the list of pauses, and dead letters. */
const standing = [
  /^(window:|bars$)/,
  /^(breakers$|streak:|failing:|breaker:.* in timers$)/,
  /^pauses$/,
  /^(dead-letters$|dead-letter-alert:)/,
];
const isStanding = (name: string): boolean => standing.some((pattern) => pattern.test(name));

/** Dead letters stay for an operator, and a capability's alert for them may be in its quiet time. */
const isForOperator = (name: string): boolean =>
  /^(dead-letters$|untold:|dead-letter-alert:|dead-letters:.* in timers$)/.test(name);

/** Notes every key that is written, and gives the function that lists what the store still holds for good. */
export function trackLeaks({ cluster, witness, plan }: Scene): () => Promise<string[]> {
  const lasting = new Set<string>();
  const indexes = new Set<string>();
  cluster.store.listeners.push(({ writes }) => {
    for (const write of writes) {
      if (write.op === "put" && write.ttlMs === undefined) lasting.add(write.key);
      else if (write.op === "put") lasting.delete(write.key);
      else if (write.op === "take")
        for (const { index } of [{ index: write.held }, ...(write.meters ?? [])]) indexes.add(index);
      else if ("index" in write) indexes.add(write.index);
    }
  });
  return async () => {
    const [keys, names, ids] = [
      [...lasting].filter((key) => !isForOperator(key)),
      [...indexes].filter((index) => !isStanding(index) && !isForOperator(index)),
      [...witness.tasks.keys()],
    ];
    const query = { records: keys, claims: ids, ranges: names.map((index) => ({ index, limit: Infinity })) };
    const { records, claims, ranges } = await cluster.store.direct.read(plan.namespace, query);
    return [
      ...ids.filter((_, at) => claims[at]).map((id) => `a claim on ${id}`),
      ...names
        .flatMap((index, at) => ranges[at].map(({ member }) => `${member} in ${index}`))
        .filter((entry) => !isStanding(entry) && !isForOperator(entry)),
      ...keys.filter((_, at) => records[at]),
    ];
  };
}
