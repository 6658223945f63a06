// The same work, spread over more capabilities, more ordering keys or more routers.
import { bothSizes, compare, sumOf } from "./compare.mjs";
import { startStage } from "./stage.mjs";

/** One that runs at once, and one that waits for its turn. */
const tasksOfKey = 2;
const warmUpTurns = 2;

export async function measureCapabilities(run) {
  const sides = await bothSizes(run.capabilities, async (capabilities, side) => {
    const stage = await startStage(side, run);
    await stage.startAgents({ capabilities });
    const caller = await stage.startCaller();
    return { stage, load: () => caller("call", { seconds: run.seconds, capabilities }) };
  });
  // Totals, profiles and callers' rates are written for each capability, after its tasks.
  return compare("capabilities", sides, { ...run, throughout: true });
}

export async function measureKeys(run) {
  const sides = await bothSizes(run.keys, async (keys, side) => {
    const stage = await startStage(side, run);
    await stage.startAgents();
    const caller = await stage.startCaller();
    const waves = Math.ceil(run.keys[1] / keys);
    async function load() {
      for (let wave = 0; wave < waves; wave++) await caller("order", { keys, depth: tasksOfKey });
      return waves * keys * tasksOfKey;
    }
    return { stage, load };
  });
  return compare("ordering keys", sides, run);
}

/** Each router has a caller and an instance, and all share one capability. */
export async function measureRouters(run) {
  const sides = await bothSizes(run.routers, async (routers, side) => {
    const stage = await startStage(side, run, { routers });
    const callers = [];
    for (const url of stage.urls) {
      await stage.startAgents({ url, concurrency: run.routerSlots });
      callers.push(await stage.startCaller(url));
    }
    const load = async (seconds) => sumOf(await Promise.all(callers.map((caller) => caller("call", { seconds }))));
    // Each router compiles its code as its own tasks come, so one of four needs four times as long to be as warm.
    await stage.untilArchived(await load(warmUpTurns * run.seconds * routers));
    return { stage, load: () => load(run.seconds) };
  });
  return compare("routers", sides, run);
}
