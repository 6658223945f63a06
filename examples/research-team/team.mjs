import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

export const samples = beside("sources");

/**
 * Starts each member in a process of its own, on the mesh that `env` names. With `careless`, the cleaners slip.
 * `tokens` gives members their own, by name: each needs only to serve and to call `research.*`.
 */
export function startTeam(env, { careless = false, tokens = {} } = {}) {
  const members = ["collector", "cleaner", "cleaner", "analyst", "writer"].map((name) => {
    const own = { ...env, REACH_TOKEN: tokens[name] ?? env.REACH_TOKEN };
    const child = fork(beside(`${name}.mjs`), careless && name === "cleaner" ? ["--careless"] : [], { env: own });
    const left = once(child, "exit");
    return { child, left, quit: left.then(() => Promise.reject(new Error(`the ${name} stopped early`))) };
  });
  const unlessOneQuits = (work) => Promise.race([work, ...members.map(({ quit }) => quit)]);
  return {
    ready: unlessOneQuits(Promise.all(members.map(({ child }) => once(child, "message")))),
    unlessOneQuits,
    dismiss: () => Promise.all(members.map(({ child, left }) => child.kill() && left)),
  };
}

/** Gives the task, whose result is the report's id. Every entry takes its lineage and its project from this goal. */
export async function commission(mesh, folder = samples) {
  const goal = await mesh.context.write({
    type: "task_goal",
    content: "Report on the documents in a folder: their themes, their figures, and what sets each apart.",
    summary: "report on a folder",
    project: "research",
  });
  return mesh.submit("research.report", { folder }, { context: goal.id });
}
