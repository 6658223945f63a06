// What many instances cost: a task among them, their upkeep with no work, and their return when their router dies.
import { setTimeout as sleep } from "node:timers/promises";
import { peakMbOf } from "../memory.mjs";
import { bothSizes, compare, mapValues, maxRouterMb, sumOf } from "./compare.mjs";
import { startStage } from "./stage.mjs";

const slotsOfEach = 4;
const changes = 20;
const leaseSeconds = 15;

export async function measureInstances(run) {
  const { seconds, instanceRouters: routers } = run;
  const sides = await bothSizes(run.instances, async (size, side) => {
    const stage = await startStage(side, run, { routers });
    const fleets = [];
    for (const url of stage.urls) {
      fleets.push(await stage.startAgents({ url, instances: Math.ceil(size / routers), concurrency: slotsOfEach }));
    }
    const caller = await stage.startCaller();
    return { stage, agents: fleets[0], load: () => caller("call", { seconds }) };
  });
  const figures = await compare("attached instances", sides, run);
  const { usual, large } = sides;
  const more = large.size - usual.size;
  /** What each further instance adds to a figure of each side. */
  const slopeOf = (of, per) => mapValues(of.large, (value, kind) => (value - of.usual[kind]) / more / per);

  // The instances have just worked, so none rests yet.
  const counting = mapValues(sides, ({ stage }) => stage.countCpu());
  await sleep(run.upkeepSeconds * 1000);
  const upkeep = slopeOf(
    mapValues(counting, (counted) => counted()),
    run.upkeepSeconds,
  );

  const churning = {};
  for (const [side, { stage, agents }] of Object.entries(sides)) {
    const [counted, started] = [stage.countCpu(), performance.now()];
    await agents("churn", { url: stage.urls[0], count: changes / 2 });
    const idle = ((performance.now() - started) / 1000) * (side === "large" ? more : 0);
    churning[side] = mapValues(counted(), (microseconds, kind) => microseconds - idle * upkeep[kind]);
  }
  const change = slopeOf(churning, changes);
  return [
    ...figures,
    { name: "µs a second for an instance with no work", value: sumOf(upkeep), byProcess: upkeep },
    { name: "µs for each instance, as one joins or leaves", value: sumOf(change), byProcess: change },
    {
      name: "a router's memory for an instance, KB",
      value: ((large.stage.routerPeakMb() - usual.stage.routerPeakMb()) * 1000 * routers) / more,
    },
  ];
}

/** Each instance holds one task, whose result it can only deliver once it has attached to the other router. */
export async function measureFailover(run) {
  const count = run.instances[1];
  const stage = await startStage("failover", run, { routers: 2 });
  const [doomed, survivor] = stage.routers;
  const agents = await stage.startAgents({ url: stage.urls, instances: count, concurrency: 1, held: true });
  const caller = await stage.startCaller(survivor.url);
  await caller("submitSigned", { count });
  await agents("untilStarted", { count });
  const peakBeforeMb = stage.routerPeakMb();

  const killedAt = performance.now();
  await doomed.kill();
  await agents("allow", { count: Number.MAX_SAFE_INTEGER });
  const outputs = await caller("outputs");
  const backSeconds = (performance.now() - killedAt) / 1000;
  const kept = new Set(outputs.filter(({ attempt }) => attempt === 1).map(({ instance }) => instance));
  return [
    { name: `s until ${count} instances are back`, value: backSeconds, atMost: leaseSeconds },
    { name: "  those that kept their task", value: kept.size, atLeast: count },
    { name: "  a router's peak meanwhile, MB", value: Math.max(peakBeforeMb, peakMbOf(survivor)), atMost: maxRouterMb },
  ];
}
