// What the tests of workflows share: one mesh, and for each a namespace with an agent that remembers what it was asked.
import { randomUUID } from "node:crypto";
import { connect, PermanentError } from "agent-reach";
import { afterAll, beforeAll, vi } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { gate } from "../support/two-routers.ts";

/** An expression as a file writes it. */
export const $ = (expression: string) => `\${{ ${expression} }}`;

export const fileOf = (workflows: Record<string, object>) => [
  {
    name: "flows.yaml",
    text: Object.entries(workflows)
      .map(([name, workflow]) => JSON.stringify({ kind: "Workflow", name, ...workflow }))
      .join("\n---\n"),
  },
];

/** A step whose task is known to the scene by this name, which is also its output. */
export const work = (name: string, more = {}) => ({ call: "work", input: name, ...more });
export const undoable = (name: string, more = {}) => work(name, { compensate: work(`undo ${name}`), ...more });

/** Unlike `expect.poll`, it belongs to no test, so tests that use it can run concurrently. */
export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 60_000, interval: 25 });

export const payloadLimits = { maxInlinePayloadBytes: 16 * 1024, maxPayloadBytes: 100_000 };

export type Scene = ReturnType<typeof useWorkflows>;

/** Gives a function for each test to call. Its `caller` is on the first router, and its `host` on the second. */
export function useWorkflows(limits = {}) {
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  const connections = [];
  beforeAll(async () => {
    mesh = await startTestMesh({ routers: 2, limits: { backoffMs: 10, ...payloadLimits, ...limits } });
  });
  afterAll(async () => {
    await Promise.all(connections.map((connection) => connection.close({ timeoutMs: 0 })));
    await mesh?.close();
  });

  return async (workflows: Record<string, object>, capabilities = {}) => {
    const namespace = randomUUID();
    async function join(options = {}, open = connect) {
      const connection = await open({ url: mesh.urls, namespace, ...options });
      connections.push(connection);
      return connection;
    }
    const [caller, host] = await Promise.all([join({ identity: "tester" }), join({ url: mesh.urls.toReversed() })]);
    const serve = (capabilities, card = {}) => host.serve({ name: "worker", capabilities, ...card });

    /** The names of the tasks of `work`, as they started. */
    const started: unknown[] = [];
    /** The names for which `work` fails. */
    const broken = new Set<unknown>();
    const gates = new Map<unknown, ReturnType<typeof gate<void>>>();
    async function work(name) {
      started.push(name);
      await gates.get(name)?.opened;
      if (broken.has(name)) throw new PermanentError(`${name} is broken`, { code: "broken", details: { name } });
      return name;
    }
    await serve({ work, echo: (input) => input, ...capabilities }, { concurrency: 100 });
    if (Object.keys(workflows).length > 0) await caller.config.apply(fileOf(workflows));

    return {
      mesh,
      namespace,
      caller,
      host,
      join,
      serve,
      started,
      broken,
      /** Keeps the task of this name running until what it gives is called. */
      hold(name) {
        gates.set(name, gate());
        return gates.get(name).open;
      },
      untilStarted: (...names) => until(() => names.every((name) => started.includes(name))),
      /** A run's children by their keys. */
      async childrenOf({ id }) {
        const { tasks } = await caller.tasks({ rootId: id, limit: 1000 });
        return Object.fromEntries(tasks.filter(({ parentId }) => parentId === id).map((task) => [task.key, task]));
      },
      nextQuestion: () => until(async () => (await caller.questions()).questions[0]),
    };
  };
}
