import { expect, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { configure, makeKnown, mostWithin, serveOnBoth, startTimes } from "../support/flow-scenes.ts";
import { useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const many = (client, count, priority) =>
  client.submitMany(upTo(count).map((n) => ({ capability: "work", input: `${priority} ${n}`, priority })));
const startOf = async (handle) => (await handle.get()).attempts[0]?.startedAt.getTime();

test("Fairness: under 5/s across two routers, 5 high pass 100 low, each level keeps its order, and others flow", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await configure(scene, { capability: "work", rateLimit: "5/s" });
  await serveOnBoth(scene, { work() {}, other() {} });
  const lows = await many(caller, 100, "low");
  await resultsOf(lows.slice(0, 5));
  const highs = await many(host, 5, "high");
  // Ten of any higher priority that passed `work` for a slot would earn its low a start.
  await resultsOf(await caller.submitMany(upTo(50).map(() => ({ capability: "other", priority: "low" }))));
  await resultsOf([...highs, ...lows.slice(0, 15)]);

  const queuedAt = (await highs[4].get()).createdAt.getTime();
  const highStarts = await Promise.all(highs.map(startOf));
  const lowStarts = (await Promise.all(lows.map(startOf))).filter((at) => at !== undefined);
  // The window that opens as they are being stored may still go to low; the next cannot.
  const passing = lowStarts.filter((at) => at > queuedAt && at < highStarts[4]);
  expect(passing.filter((at) => at >= queuedAt + 1000)).toEqual([]);
  expect(lowStarts.length).toBeLessThan(100);
  for (const starts of [highStarts, lowStarts]) expect(starts).toEqual(starts.toSorted((a, b) => a - b));
  expect(mostWithin(await startTimes([...highs, ...lows]), 1000)).toBeLessThanOrEqual(5);
});

test.for([
  { scarce: "a slot", policy: {}, concurrency: 1 },
  { scarce: "the rate", policy: { rateLimit: "1/30ms" }, concurrency: 10 },
  { scarce: "a concurrency limit", policy: { concurrency: 1 }, concurrency: 10 },
])(
  "Fairness: where $scarce is scarce, low has one start after every ten higher ones",
  async ({ policy, concurrency }) => {
    const scene = await setUp();
    await configure(scene, { capability: "work", ...policy });
    await makeKnown(scene, "work");
    const handles = [...(await many(scene.caller, 5, "low")), ...(await many(scene.caller, 35, "high"))];
    const ran = [];
    await scene.serve({ work: (name) => ran.push(name) && name }, { concurrency });
    const starts = new Map(await Promise.all(handles.map(async (one) => [await one.result(), await startOf(one)])));
    // Of two tasks that are claimed back to back, the second can reach its handler first.
    ran.sort((a, b) => starts.get(a) - starts.get(b));

    const run = (priority, from, count) => upTo(count).map((n) => `${priority} ${from + n}`);
    const rounds = upTo(3).flatMap((round) => [...run("high", 10 * round, 10), `low ${round}`]);
    expect(ran).toEqual([...rounds, ...run("high", 30, 5), ...run("low", 3, 2)]);
  },
);

test("priority holds across the capabilities of one instance", async () => {
  const scene = await setUp();
  await makeKnown(scene, "a", "b", "c");
  const wanted = [
    ["a", "low"],
    ["b", "normal"],
    ["c", "high"],
    ["a", "normal"],
    ["b", "high"],
  ];
  const handles = await scene.caller.submitMany(
    wanted.map(([capability, priority]) => ({ capability, priority, input: priority })),
  );
  const ran = [];
  const note = (priority) => void ran.push(priority);
  await scene.serve({ a: note, b: note, c: note }, { concurrency: 1 });
  await resultsOf(handles);
  expect(ran).toEqual(["high", "high", "normal", "normal", "low"]);
});
