// What the tests of workflows share: a namespace with an agent that does as its input says, and remembers it.
import { PermanentError } from "agent-reach";
import { expect } from "vitest";
import { gate, useTwoRouters } from "../support/two-routers.ts";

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

/** A run that is parked at every wait is replayed at every step, and must come to the same end. */
export const paces = [
  { pace: "kept in memory", limits: {} },
  { pace: "parked at every wait", limits: { parkAfterMs: 1 } },
];

export function useWorkflows(limits = {}) {
  const scene = useTwoRouters(limits);
  return async (workflows: Record<string, object>, capabilities = {}) => {
    const parts = await scene();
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
    await parts.serve({ work, echo: (input) => input, ...capabilities }, { concurrency: 100 });
    await parts.caller.config.apply(fileOf(workflows));

    return {
      ...parts,
      started,
      broken,
      /** Keeps the task of this name running until what it gives is called. */
      hold(name) {
        gates.set(name, gate());
        return gates.get(name).open;
      },
      untilStarted: (...names) => expect.poll(() => started).toEqual(expect.arrayContaining(names)),
      /** A run's children by their keys. */
      async childrenOf({ id }) {
        const { tasks } = await parts.caller.tasks({ rootId: id, limit: 1000 });
        return Object.fromEntries(tasks.filter(({ parentId }) => parentId === id).map((task) => [task.key, task]));
      },
      async nextQuestion() {
        await expect.poll(async () => (await parts.caller.questions()).total).toBeGreaterThan(0);
        return (await parts.caller.questions()).questions[0];
      },
    };
  };
}
