import { defaultLimits, ReachError } from "@agent-reach/protocol";
import { createLog } from "@agent-reach/service-kit";
import { expect, onTestFinished, test, vi } from "vitest";
import { TotalsFlusher } from "./flusher.ts";
import { Tally, tallyLimits } from "./tally.ts";

const changesOf = (tally, now = 0) =>
  tally.takeChanges(now, (edge) =>
    [edge.namespace, edge.capability, edge.caller, edge.agent, edge.changes.found].join(),
  );
const runningOf = (tally) => [...tally.running()].map((sums) => [sums.namespace, sums.capability, sums.found].join());

test("changes are taken once, and the running sums stay", () => {
  const tally = new Tally();
  for (const caller of ["ann", "bob", "ann"]) tally.edge("n", "c", caller, "a").add("found");
  expect(changesOf(tally)).toEqual(["n,c,ann,a,2", "n,c,bob,a,1"]);
  expect(changesOf(tally)).toEqual([]);
  tally.edge("n", "c", "bob", "a").add("found");
  expect(changesOf(tally)).toEqual(["n,c,bob,a,1"]);
  expect(runningOf(tally)).toEqual(["n,c,4"]);
});

test("past the limits names are merged and no count is lost, until idle edges make room", () => {
  const tally = new Tally({ ...tallyLimits, edgesInNamespace: 2, capabilities: 2, namespaces: 1 });
  for (const name of "abcdefa") tally.edge("n", name, name, name).add("found");
  tally.edge("m", "a", "a", "a").add("found");
  expect(changesOf(tally)).toEqual([
    "n,a,a,a,2",
    "n,b,b,b,1",
    "n,c,reach.other,reach.other,1",
    "n,d,reach.other,reach.other,1",
    "n,reach.other,reach.other,reach.other,2",
    "m,a,a,a,1",
  ]);
  expect(runningOf(tally)).toEqual(["n,a,2", "n,b,1", "n,reach.other,4", "reach.other,reach.other,1"]);
  changesOf(tally, tallyLimits.idleMs);
  tally.edge("n", "f", "f", "f").add("found");
  expect(changesOf(tally)).toEqual(["n,f,f,f,1"]);
});

test("while the hub is away a bounded amount waits, and a request in doubt is repeated as it was", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const requests = [];
  let away = true;
  const hub = {
    async unary(_method, request) {
      requests.push(request);
      if (away) throw new ReachError("UNAVAILABLE", "it is not running");
    },
  };
  const tally = new Tally();
  const options = { hub, store: { now: Date.now }, limits: defaultLimits, log: createLog("silent") };
  const [maxUnsent, edges, rounds] = [900, 300, 6];
  const flusher = new TotalsFlusher(options, tally, "r", maxUnsent);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(requests).toEqual([]);

  for (let round = 0; round < rounds; round++) {
    for (let caller = 0; caller < edges; caller++) tally.edge("n", "c", String(caller), "").add("found");
    await vi.advanceTimersByTimeAsync(defaultLimits.totalsStepMs);
  }
  const inDoubt = requests.splice(0);
  away = false;
  await flusher.stop();
  expect(inDoubt.every(({ sequence, changes }) => sequence === 1n && changes === requests[0].changes)).toBe(true);
  expect(requests.map(({ sequence }) => Number(sequence))).toEqual(requests.map((_, at) => at + 1));
  const changes = requests.flatMap((request) => request.changes);
  expect(changes.length).toBe(maxUnsent + edges);
  expect(changes.reduce((sum, { row }) => sum + Number(row.found), 0)).toBe(edges * rounds);
});
