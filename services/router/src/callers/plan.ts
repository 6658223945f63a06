import { hasReason, ReachError } from "@agent-reach/protocol";
import type { TaskSpec } from "@agent-reach/protocol/task";

/**
 * Wraps `submit` for the tasks of one request, which may depend on each other in any order: each is stored after
 * those that it depends on, and after the one before it on its ordering key. Those that would wait for ever are refused.
 */
export function inDependencyOrder<Result>(
  specs: readonly TaskSpec[],
  submit: (spec: TaskSpec) => Promise<Result>,
): (spec: TaskSpec) => Promise<Result> {
  if (specs.every(({ dependsOn }) => dependsOn.length === 0)) return submit;
  const needs = needsOf(specs);
  const blocked = blockedByCycle(needs);
  const stored = new Map(specs.map((spec) => [spec, deferred<Result>()]));
  const store = async (spec: TaskSpec): Promise<Result> => {
    if (blocked.has(spec)) {
      const other = needs.get(spec)?.find((needed) => blocked.has(needed));
      const message = `task ${spec.id} waits for task ${other?.id}, through which dependsOn and orderingKey lead to a cycle`;
      throw new ReachError("DEADLOCK", `${message}; remove one of its links`);
    }
    const earlier = await Promise.allSettled(needs.get(spec)?.map((needed) => stored.get(needed)?.promise) ?? []);
    for (const one of earlier) if (one.status === "rejected" && hasReason(one.reason, "UNAVAILABLE")) throw one.reason;
    return submit(spec);
  };
  return (spec) => {
    const result = store(spec);
    stored.get(spec)?.resolve(result);
    return result;
  };
}

function needsOf(specs: readonly TaskSpec[]): Map<TaskSpec, TaskSpec[]> {
  const byId = new Map(specs.toReversed().map((spec) => [spec.id, spec]));
  const lastOnKey = new Map<string, TaskSpec>();
  return new Map(
    specs.map((spec) => {
      const needed = [...spec.dependsOn.map((id) => byId.get(id)), lastOnKey.get(spec.orderingKey)];
      if (spec.orderingKey) lastOnKey.set(spec.orderingKey, spec);
      return [spec, [...new Set(needed)].filter((other) => other !== undefined)];
    }),
  );
}

/** What is left when all that can be ordered has been: the cycles, and what waits for them. */
function blockedByCycle<Item>(needs: Map<Item, Item[]>): Set<Item> {
  const unmet = new Map([...needs].map(([item, needed]) => [item, needed.length]));
  const neededBy = new Map([...needs.keys()].map((item): [Item, Item[]] => [item, []]));
  for (const [item, needed] of needs) for (const other of needed) neededBy.get(other)?.push(item);
  const free = [...needs.keys()].filter((item) => unmet.get(item) === 0);
  for (const item of free) {
    unmet.delete(item);
    for (const other of neededBy.get(item) ?? []) {
      const left = (unmet.get(other) as number) - 1;
      unmet.set(other, left);
      if (left === 0) free.push(other);
    }
  }
  return new Set(unmet.keys());
}

function deferred<Value>(): { promise: Promise<Value>; resolve(value: Promise<Value>): void } {
  let resolve: (value: Promise<Value>) => void = () => {};
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  // Its failure is the caller's to handle, whether or not another task waits for it.
  promise.catch(() => {});
  return { promise, resolve };
}

/**
 * Wraps `submit` for the tasks of one request or frame. One that fails with UNAVAILABLE will be sent again, so the
 * later ones on its ordering key fail too, even those that are started only after it has failed.
 */
export function haltingOnOutage<Result>(
  submit: (spec: TaskSpec) => Promise<Result>,
): (spec: TaskSpec) => Promise<Result> {
  let halted: Map<string, ReachError> | undefined;
  return (spec) => {
    if (!spec.orderingKey) return submit(spec);
    const outage = halted?.get(spec.orderingKey);
    if (outage) return Promise.reject(outage);
    return submit(spec).catch((error) => {
      if (hasReason(error, "UNAVAILABLE")) halted = (halted ?? new Map()).set(spec.orderingKey, error);
      throw error;
    });
  };
}
