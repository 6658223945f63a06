// Cases that are written out, so that they do not depend on what any seed draws.
import { childId, pause } from "@agent-reach/protocol";
import type { Mesh } from "agent-reach";
import { expect, test } from "vitest";
import { learnedMs } from "./checks/leeway.ts";
import { canaryVersion } from "./load/fleet.ts";
import type { Act } from "./load/jobs.ts";
import type { Stage } from "./load/moves.ts";
import type { Policy } from "./load/policies.ts";
import { drawPlan } from "./plan.ts";
import { reportOf } from "./report.ts";
import { type Scenario, simulate } from "./simulate.ts";
import { World } from "./world/world.ts";

const script = (...acts: Act[]) => ({ name: "scripted", acts });
const succeed: Act = { ms: 0, end: "succeed" };
const calm = drawPlan(new World(1), true);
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

test("a submit that races with the removal of its entry is refused, or keeps the entry", async () => {
  const fates = new Map<string, string>();
  await play({
    async play(mesh, { cluster: { entries } }) {
      const submit = async (id: string) => {
        const handle = await mesh
          .submit("plain", script(succeed), { context: id, delayMs: 1000 })
          .catch((error) => error);
        await pause(500);
        fates.set(id, handle.reason ?? (entries.stored.has(id) ? "kept" : "lost"));
      };
      for (const id of ["before", "during", "checked-before", "after"]) entries.stored.add(id);
      Object.assign(entries.delays, { removalMs: 200, readMs: (id) => (id === "checked-before" ? 600 : 0) });
      const listed = new Promise<void>((resolve) => (entries.onListed = resolve));
      const before = mesh.submit("plain", script(succeed), { context: "before", delayMs: 8000 });
      await listed;
      const later = (ms: number, id: string) => pause(ms).then(() => submit(id));
      await Promise.all([later(50, "during"), later(100, "checked-before"), later(400, "after")]);
      fates.set("before", entries.stored.has("before") ? "kept" : "lost");
      await (await before).result();
    },
  });
  expect(Object.fromEntries(fates)).toEqual({
    before: "kept",
    during: "NOT_FOUND",
    "checked-before": "NOT_FOUND",
    after: "NOT_FOUND",
  });
});

test("a cached result's hold is released although its namespace has fallen idle", async () => {
  const { witness } = await play({
    plan: { ...governed({ leaf1: { cacheMs: 25_000 } }), loadEndsAt: 2000 },
    play: (mesh) => mesh.call("leaf1", script(succeed)),
  });
  expect(witness.tasks.size).toBe(1);
});

test("handlers that replay in an instance past its bound of suspended ones still get further", async () => {
  const limits = { ...calm.limits, maxSuspended: 1 };
  const job = { capability: "plain", input: script({ ms: 100, end: "succeed" }), options: {} };
  const stages: Stage[] = ["first", "second", "third"].map((name) => [
    { kind: "call", name, keyed: true, byHandle: true, job },
  ]);
  const endless = { ...script(succeed), stages: [[{ kind: "sleep", name: "long", ms: 20_000 }]] };
  const { witness } = await play({
    plan: { limits, fleet: calm.fleet.slice(0, 1), loadEndsAt: 2000 },
    async play(mesh) {
      // It fills the bound, and cannot be parked.
      const resident = await mesh.submit("plain", endless, { delivery: "at_most_once" });
      await pause(500);
      await mesh.call("safe", { ...script(succeed), stages });
      await resident.cancel();
    },
  });
  const { claims } = [...witness.tasks.values()].find(({ record }) => record.capability === "safe");
  expect(claims[0].outcome).toBe("parked");
  expect(claims.length).toBeLessThanOrEqual(stages.length + 1);
});

test("a retried run does again what the failed one has undone", async () => {
  const named = (name: string, ms = 0) => ({ name, acts: [{ ms, end: "succeed" }] });
  const order = {
    reserve: named("reserve"),
    items: [named("item")],
    optional: named("optional"),
    ship: named("ship", 2000),
  };
  const { witness } = await play({
    plan: { uses: (feature) => feature === "workflows", loadEndsAt: 2000 },
    async play(mesh, { witness }) {
      const run = await mesh.submit("flow", order);
      const ship = childId(run.id, "ship");
      while (!witness.tasks.has(ship)) await pause(50);
      await mesh.task(ship).cancel();
      await run.result().catch(() => mesh.retry(run.id));
    },
  });
  const runs = [...witness.tasks.values()].filter(({ record }) => record.capability === "flow");
  expect(runs.map(({ record }) => record.state)).toEqual(["failed", "succeeded"]);
});

test("a reused child that is run again by itself keeps its ordering key and its onComplete", async () => {
  const job = { capability: "safe", input: script(succeed), options: { orderingKey: "key", onComplete: "after" } };
  const stages: Stage[] = [[{ kind: "call", name: "child", keyed: true, job }]];
  let again: string;
  const { witness } = await play({
    plan: { loadEndsAt: 2000 },
    async play(mesh) {
      const failed = await mesh.submit("plain", { ...script({ ms: 0, end: "refuse" }), stages });
      const retry = await failed.result().catch(() => mesh.retry(failed.id));
      await retry.result().catch(() => {});
      again = (await mesh.retry(childId(retry.id, "child"))).id;
    },
  });
  const { record } = witness.tasks.get(again);
  expect(witness.tasks.get(record.retryOf).record.reusedFrom).toBeDefined();
  expect(record).toMatchObject(job.options);
});

const [usual, other] = calm.fleet;
const brokenCanary = { ...other, card: { ...other.card, version: canaryVersion }, failureChance: 1 };
const trial = { plain: { canary: 50, patienceMs: 100 } };

async function callMany(mesh: Mesh, count: number, options = (_index: number) => ({})) {
  const call = (_, index: number) => mesh.call("plain", script(succeed), options(index)).catch(() => {});
  await Promise.all(Array.from({ length: count }, call));
}

test("a canary that fails is rolled back, and its sessions move", async () => {
  const { world } = await play({
    plan: { fleet: [usual, brokenCanary], routings: [{ at: 0, of: trial }], loadEndsAt: 2000 },
    async play(mesh, { witness }) {
      const inSessions = (index: number) => ({ session: `talk${index}` });
      await pause(learnedMs);
      await callMany(mesh, 8, inSessions);
      while (witness.rollbacks.length === 0) await callMany(mesh, 10);
      await pause(1100);
      await callMany(mesh, 8, inSessions);
    },
  });
  expect(world.counts.get("a canary that was rolled back gets no work")).toBeGreaterThanOrEqual(8);
  expect(world.counts.get("a retry is not the canary's")).toBeGreaterThan(0);
});

test("a canary that is removed while no replica runs leaves no record, which a later one would inherit", async () => {
  const routings = [
    { at: 0, of: trial },
    { at: 3000, of: {} },
  ];
  await play({
    plan: { replicas: 1, fleet: [usual, brokenCanary], routings, loadEndsAt: 2000 },
    async play(mesh, { world, network, cluster }) {
      await callMany(mesh, 2);
      await pause(2990 - world.now);
      world.fault("a replica crashes");
      cluster.store.downUntil = world.now + 3000;
      network.kill(cluster.routers[0].process);
      await pause(3000);
      await callMany(mesh, 1);
    },
  });
});

test("a session outlasts a short pause of its instance, and after a long one stays with the stand-in", async () => {
  const { world, witness } = await play({
    plan: { replicas: 1, fleet: [usual, other], routings: [{ at: 0, of: {} }], loadEndsAt: 2000 },
    async play(mesh, { witness }) {
      await pause(500);
      const talk = () => mesh.call("plain", script(succeed), { session: "talk" });
      await talk();
      const [{ agent }] = witness.claims.values();
      for (const ms of [500, 2000]) {
        await mesh.pause({ agent });
        await Promise.all([talk(), pause(ms).then(() => mesh.resume({ agent }))]);
      }
      await talk();
    },
  });
  const instances = [...witness.claims.values()].map(({ instance }) => instance);
  expect(instances.map((instance) => instance === instances[0])).toEqual([true, true, false, false]);
  expect(world.counts.get("a session stays on its instance")).toBeGreaterThan(0);
});

test("a retry, and a task that is drawn for the canary, give up on a busy instance after their patience", async () => {
  const busy = { ...other, card: brokenCanary.card, concurrency: 1 };
  const routings = [{ at: 0, of: { plain: { canary: 100 } } }];
  const { world, witness } = await play({
    plan: { replicas: 1, fleet: [usual, busy], routings, loadEndsAt: 2000 },
    async play(mesh) {
      await pause(500);
      const long = { agent: busy.card.name, timeoutMs: 60_000 };
      const blocker = await mesh.submit("safe", script({ ms: 50_000, end: "succeed" }), long);
      await pause(100);
      await Promise.all([
        mesh.call("plain", script(succeed)),
        mesh.call("safe", script({ ms: 0, end: "throw" }, succeed), { maxAttempts: 2, backoffMs: 0 }),
      ]);
      await blocker.cancel();
    },
  });
  const [, ...waiters] = witness.tasks.values();
  const waits = waiters.map(({ claims, storedAt }) => Math.round((claims.at(-1).takenAt - storedAt) / 1000));
  expect(waits).toEqual([1, 1]);
  expect(world.counts.get("a preference holds a task no longer than stated")).toBeGreaterThan(0);
});
