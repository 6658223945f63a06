import { expect, vi } from "vitest";

export const denied = (message: RegExp | string) => ({
  reason: "PERMISSION_DENIED",
  retryable: false,
  message: typeof message === "string" ? expect.stringContaining(message) : expect.stringMatching(message),
});

/** The error that something fails with, or what it gave instead. */
export const outcomeOf = (work: Promise<unknown>) => work.catch((error) => error);

export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 60_000, interval: 25 });

export const apply = (mesh, ...documents: object[]) =>
  mesh.config.apply([{ name: "fences.json", text: JSON.stringify(documents) }]);

export const policy = (capability: string, fields: object) => ({ kind: "Policy", capability, ...fields });
export const workflow = (name: string, steps: object, fields = {}) => ({ kind: "Workflow", name, steps, ...fields });

/**
 * An agent that may do anything, so that only a fence can stop it. Each of `names` notes its caller in `ran`, and gives
 * it. `relay` calls what its input says, as a model would, and gives the output or the error. It is on the second
 * router, which is sure to have only the policies that were applied before it started.
 */
export async function startWorker({ as }, names: string[], others = {}) {
  const mesh = await as("worker", { serve: ["*"], call: ["*"], publish: ["*"], subscribe: ["*"] }, 1);
  const ran: string[] = [];
  const note = (name) => (_, task) => {
    ran.push(`${name} for ${task.caller}`);
    return task.caller;
  };
  const relay = ({ to, input, options }) => mesh.call(to, input, options).catch(plain);
  const capabilities = { ...Object.fromEntries(names.map((name) => [name, note(name)])), relay, ...others };
  await mesh.serve({ name: "worker", capabilities });
  return { mesh, ran };
}

export const plain = ({ reason, message, retryable }) => ({ reason, message, retryable });

/** The tasks of a capability, newest first, once `count` have ended. */
export function endedTasks(admin, capability: string, count = 1) {
  return until(async () => {
    const tasks = (await admin.tasks({ capability })).tasks.filter(({ endedAt }) => endedAt);
    return tasks.length >= count && tasks;
  });
}

/** Until both routers have heard. */
export function untilRevoked({ open }, { issued: { token } }) {
  const refuses = async (router) => (await outcomeOf(open({ token }, router))).reason === "UNAUTHENTICATED";
  return until(async () => (await refuses(0)) && refuses(1));
}
