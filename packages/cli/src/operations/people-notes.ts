import { backoffMs, pause } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";

/** Most calls are over before the first look, and each look searches the task's waits. */
const firstLookMs = 1_000;
const maxLookMs = 30_000;

/** Until `signal` aborts, tells once of each wait for a person that keeps the task from ending. It never rejects. */
export async function noteWaitsForPeople(mesh: Mesh, id: string, signal: AbortSignal): Promise<void> {
  const told = new Set<string>();
  for (let looks = 1; ; looks++) {
    await pause(backoffMs(looks, firstLookMs, maxLookMs), signal);
    if (signal.aborted) return;
    // The call itself reports whatever is wrong with the mesh.
    const explanation = await mesh.why(id).catch(() => undefined);
    for (const { id: taskId, waitingFor } of explanation?.steps ?? []) {
      if (waitingFor?.reason !== "question" && waitingFor?.reason !== "approval") continue;
      const line = `reach: task ${taskId}: ${waitingFor.message}; see "reach questions ${taskId}"`;
      if (!told.has(line) && !signal.aborted) note(printable(line));
      told.add(line);
    }
  }
}
