import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { attemptOutcomes, resultsOf } from "../support/fault-scenes.ts";
import { leaseMs, onBothDrivers } from "../support/own-mesh.ts";

// The lease is the longest of the waits: the grace, the time to accept, a request and JetStream's for an idle consumer.
const env = { REACH_ACCEPT_TIMEOUT_MS: `${leaseMs}`, REACH_RECONCILE_MS: "1000" };
const longMs = 5 * leaseMs;

describe.concurrent("Duplicates", () => {
  test.for(onBothDrivers)(
    "a silent task and a delayed one, each of five leases, start once: $drivers",
    async (on, t) => {
      const { caller, host } = await (await on.start(t, { env })).joinBoth();
      const starts = [];
      async function work({ name, takesMs }) {
        starts.push(name);
        await sleep(takesMs);
        return name;
      }
      // With an idle instance on each router, a task that was thought lost would start again at once.
      for (const client of [caller, host]) await client.serve({ name: "worker", capabilities: { work } });

      const handles = await Promise.all([
        caller.submit("work", { name: "silent", takesMs: longMs }),
        caller.submit("work", { name: "delayed", takesMs: leaseMs }, { delayMs: longMs }),
      ]);
      t.expect(await resultsOf(handles)).toEqual(["silent", "delayed"]);
      t.expect(starts).toEqual(["silent", "delayed"]);
      t.expect(await Promise.all(handles.map(attemptOutcomes))).toEqual([["succeeded"], ["succeeded"]]);
    },
  );
});
