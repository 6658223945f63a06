// One task through the demo agents, so that the tour has a real trace and context to point to.
import { messageOf } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import type { Digest } from "./agents.ts";

export const sample = { text: "Agents find each other by capability. Work is never lost." };

export type FirstTask = { taskId: string; entryId: string } | { hindrance: string };

const lookMs = 250;
/** An earlier start may have left a pause or a policy, which nobody can lift until the mesh says where it is. */
const holds = ["paused", "approval", "breaker", "rate_limit"];

export async function runFirstTask(mesh: Mesh): Promise<FirstTask> {
  let timer: NodeJS.Timeout | undefined;
  try {
    const task = await mesh.submit("demo.digest", sample);
    const held = new Promise<never>((_, reject) => {
      async function look(): Promise<void> {
        const wait = (await mesh.why(task.id)).blocker?.waitingFor;
        if (wait && holds.includes(wait.reason)) throw new Error(`${wait.message}; ${wait.nextStep}`);
      }
      timer = setInterval(() => look().catch(reject), lookMs);
    });
    const { entry } = (await Promise.race([task.result(), held])) as Digest;
    return { taskId: task.id, entryId: entry };
  } catch (error) {
    return { hindrance: messageOf(error) };
  } finally {
    clearInterval(timer);
  }
}
