// What the fault tests set up and look at.
import { HistoryService } from "@agent-reach/protocol/history";
import { expect, onTestFinished } from "vitest";
import { startProxy } from "./proxy.ts";

export const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);

/** A proxy that closes when the test ends. */
export async function proxyTo(url: string) {
  const proxy = await startProxy(url);
  onTestFinished(() => proxy.close());
  return proxy;
}

export const resultsOf = (handles) => Promise.all(handles.map((handle) => handle.result()));

export const attemptOutcomes = async (handle) => (await handle.get()).attempts.map(({ outcome }) => outcome);

export const liveInstances = async (client, name: string) =>
  (await client.agents({ name, status: ["idle", "busy"] })).map(({ id }) => id);

/** Waits until the hub's history holds all these tasks. */
export async function untilArchived(mesh, namespace: string, ids: string[]) {
  async function archived() {
    const options = { principal: { namespace, identity: "tester" } };
    let count = 0;
    for await (const { tasks } of mesh.hub.stream(HistoryService.method.readTasks, { ids }, options)) {
      count += tasks.length;
    }
    return count;
  }
  await expect.poll(archived, { interval: 100 }).toBe(ids.length);
}
