// The kinds of work. Each has a lane of its own, so that one that is held up does not stop the others.
import { setTimeout as sleep } from "node:timers/promises";
import { action, capabilities, parkAfterMs, ratePeriodMs, sharedLimits, workflow } from "../layout.mjs";
import { now } from "../log.mjs";
import { seeded } from "../random.mjs";

const unlimited = ["chaos.plain", "chaos.idempotent"];
const deliveries = ["at_least_once", "at_most_once", "exactly_once"];
const plans = [
  ["throw"],
  ["throw", "throw"],
  ["throw", "throw", "throw"],
  ["refuse"],
  ["defer"],
  ["decline"],
  ["hang"],
];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Any delivery and any priority. One in ten goes wrong, and one in a hundred is slow enough to meet a fault. */
function mixed(random, job, among = unlimited, options = {}) {
  const plan = random.chance(0.1) ? random.pick(plans) : undefined;
  const ms = random.chance(0.01) ? random.between(150, 1_500) : random.pick([0, 0, 1, 5, 20]);
  return {
    job,
    capability: random.pick(among),
    input: { ms, plan },
    options: {
      delivery: random.pick(deliveries),
      priority: random.pick(["high", "normal", "low"]),
      maxAttempts: 3,
      timeoutMs: plan?.includes("hang") ? 200 : undefined,
      ...options,
    },
  };
}

function withChildren(random, work, count) {
  const children = times(count, (index) => mixed(random, `${work.job}/${index}`));
  return { ...work, input: { ...work.input, children } };
}

/** Its handler takes up to 3 s. One in five fails after its last delta, and begins again. */
const streaming = (random, job) => ({
  job,
  capability: "chaos.plain",
  input: { deltas: random.between(1, 30), plan: random.chance(0.2) ? ["throw"] : undefined },
  options: {},
});

function asTree(random, work, depth) {
  const branches = times(2, (index) => {
    const child = mixed(random, `${work.job}/${index}`, unlimited, { key: random.pick([undefined, `child ${index}`]) });
    return depth > 1 && random.chance(0.2) ? asTree(random, child, depth - 1) : child;
  });
  return { ...work, input: { ...work.input, tree: { branches, sleepMs: random.pick([1, 50, 2 * parkAfterMs]) } } };
}

/**
 * A start is logged some time after it is granted, but no task is granted before it is sent. So a burst onto an empty
 * queue is what lets the checker see a rate exceeded.
 */
const bursts = (among, rate) => ({
  tasks: 2 * rate,
  share: 0.02,
  width: 1,
  async run({ jobs, random, name }) {
    await Promise.all(times(2 * rate, (index) => jobs.complete(mixed(random, `${name}.${index}`, among))));
    await sleep(random.between(0, 2 * ratePeriodMs));
  },
});

/**
 * `run` does one turn of about `tasks` tasks, which it names after `name`. The lane gets `share` of the load, as far as
 * `width` turns at a time allow. One with `needs` runs only in a layout of which that is true.
 */
export const lanes = {
  plain: {
    tasks: 1,
    share: 0.1,
    width: 200,
    run: ({ jobs, name }) => jobs.call({ job: name, capability: "chaos.plain", options: {} }),
  },

  delivery: {
    tasks: 1,
    share: 0.12,
    width: 300,
    run: ({ jobs, random, name }) =>
      jobs.complete(mixed(random, name, unlimited, { delayMs: random.chance(0.05) ? 300 : undefined })),
  },

  /** A key's job follows from the time, so the callers race to send it. Some come again, long after their task ended. */
  idempotency: {
    tasks: 1,
    share: 0.1,
    width: 100,
    async run({ jobs, random, seed }) {
      const agoMs = random.chance(0.1) ? random.between(0, 200_000) : 0;
      const key = `idempotency.${Math.floor((now() - agoMs) / 25)}`;
      const work = mixed(seeded(seed, key), key, unlimited, { idempotencyKey: key });
      const stored = await jobs.submit(work);
      if (stored && random.chance(0.1)) await jobs.contradict(work);
      await stored?.ended;
    },
  },

  /** The callers share the keys, and send each turn without waiting for the answers. */
  order: {
    tasks: 5,
    share: 0.15,
    width: 30,
    run({ jobs, random, name }) {
      const options = { orderingKey: `key-${random.between(1, 24)}` };
      return Promise.all(times(5, (index) => jobs.complete(mixed(random, `${name}.${index}`, unlimited, options))));
    },
  },

  /** A diamond. */
  dependencies: {
    tasks: 4,
    share: 0.1,
    width: 30,
    async run({ jobs, random, name }) {
      const node = (part, after) =>
        after?.includes(undefined) ? undefined : jobs.submit({ ...mixed(random, `${name}.${part}`), after });
      const top = await node("top");
      const sides = await Promise.all([node("left", [top]), node("right", [top])]);
      const bottom = await node("bottom", sides);
      await Promise.all([top, ...sides, bottom].map((stored) => stored?.ended));
    },
  },

  completion: {
    tasks: 2,
    share: 0.04,
    width: 30,
    run: ({ jobs, random, name }) => jobs.complete(mixed(random, name, unlimited, { onComplete: "chaos.report" })),
  },

  children: {
    tasks: 3,
    share: 0.06,
    width: 30,
    run: ({ jobs, random, name }) => jobs.complete(withChildren(random, mixed(random, name), 2)),
  },

  /** Durable handlers, two deep. Some sleep for long enough to be parked. */
  durable: {
    tasks: 12,
    share: 0.06,
    width: 40,
    run: ({ jobs, random, name }) => jobs.complete(asTree(random, mixed(random, name), 2)),
  },

  workflow: {
    tasks: 8,
    share: 0.04,
    width: 40,
    run({ jobs, random, name }) {
      const { name: capability, parts, maxAttempts } = workflow;
      const input = { ms: random.pick([0, 20, 2 * parkAfterMs]) };
      return jobs.complete({ job: name, capability, input, options: { maxAttempts }, parts });
    },
  },

  /** The handler's draft expires at once, and only its task keeps clean-up from it until the copy builds on it. */
  context: {
    tasks: 1,
    share: 0.02,
    width: 30,
    run: ({ jobs, random, name }) => jobs.completeWithContext(mixed(random, name)),
  },

  /** A cancel at any moment must free the key and the place under the limit. */
  cancel: {
    tasks: 1,
    share: 0.02,
    width: 20,
    async run({ jobs, random, name }) {
      const options = { orderingKey: random.chance(0.5) ? `key-${random.between(1, 24)}` : undefined };
      const stored = await jobs.submit(mixed(random, name, [...unlimited, "chaos.narrow"], options));
      if (!stored) return;
      await sleep(random.between(0, random.pick([10, 100, 2_000])));
      await Promise.all([jobs.cancel(stored), stored.ended]);
    },
  },

  /** Some are suspended for a time, which keeps their place under the limit. */
  concurrency: {
    tasks: 8,
    share: 0.04,
    width: 2,
    run: ({ jobs, random, name }) =>
      Promise.all(
        times(8, (index) => {
          const work = mixed(random, `${name}.${index}`, ["chaos.narrow"]);
          return jobs.complete(random.chance(0.1) ? withChildren(random, work, 1) : work);
        }),
      ),
  },

  streams: {
    tasks: 1,
    share: 0.02,
    width: 30,
    run: ({ jobs, random, name }) => jobs.completeWatched(streaming(random, name)),
  },

  notices: {
    needs: ({ rolling, replicated }) => rolling || replicated,
    tasks: 1,
    share: 0.01,
    width: 10,
    run: ({ jobs, random, name }) => jobs.completeAfterNotices(mixed(random, name), 15),
  },

  http: {
    needs: ({ gateways }) => gateways.length > 0,
    tasks: 3,
    share: 0.03,
    width: 30,
    run: ({ overHttp, random, name }) =>
      Promise.all([
        overHttp.call({
          job: `${name}.call`,
          capability: "chaos.plain",
          input: { ms: random.pick([0, 1_500]) },
          // A stopping gateway waits for it only so long, which behind the other lanes' backlog it could outlast.
          options: { priority: "high" },
        }),
        overHttp.complete(mixed(random, `${name}.submit`)),
        overHttp.completeWatched(streaming(random, `${name}.stream`)),
      ]),
  },

  actions: {
    needs: ({ bridges }) => bridges.length > 0,
    tasks: 1,
    share: 0.02,
    width: 30,
    run({ jobs, random, name }) {
      const input = { ms: random.pick([0, 100, 2_000]) };
      return jobs.complete({ job: name, capability: action, input, options: { delivery: "exactly_once" } });
    },
  },

  rate: bursts(["chaos.paced"], capabilities["chaos.paced"].rateLimit),
  quota: bursts(["chaos.chat", "chaos.embed"], sharedLimits.provider.requests),

  /** One after another, so that each is sent when the last is known to have been charged. */
  tokens: {
    tasks: 1,
    share: 0.03,
    width: 1,
    run({ jobs, random, name }) {
      const work = mixed(random, name, ["chaos.write", "chaos.review"]);
      return jobs.complete({ ...work, input: { ...work.input, tokens: random.between(50, 500) } });
    },
  },
};
