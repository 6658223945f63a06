// Cases that a seed once found, written out so that they do not depend on what any seed draws.
import { pause } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import type { Act } from "./load/jobs.ts";
import type { Policy } from "./load/policies.ts";
import { reportOf } from "./report.ts";
import { type Scenario, simulate } from "./simulate.ts";

const script = (...acts: Act[]) => ({ name: "scripted", acts });
const succeed: Act = { ms: 0, end: "succeed" };
const ample = { amount: 1000, periodMs: 1000 };
const governed = (of: Record<string, Policy>) => ({ policies: { of, shared: { requests: ample, tokens: ample } } });

async function play(scenario: Scenario) {
  const scene = await simulate(1, scenario);
  expect(reportOf(scene)).toBeUndefined();
  return scene;
}

test("a short deferral does not cut a longer one's hold on the rate limit", async () => {
  const { witness } = await play({
    plan: governed({ leaf1: { rate: ample } }),
    async play(mesh) {
      await pause(500);
      await Promise.all([
        mesh.call("leaf1", script({ ms: 200, end: "defer", afterMs: 5000 }, succeed)),
        mesh.call("leaf1", script({ ms: 400, end: "defer", afterMs: 10 }, succeed)),
      ]);
    },
  });
  const [, { claims }] = witness.tasks.values();
  expect(claims[1].takenAt - claims[0].takenAt).toBeGreaterThan(5000);
});
