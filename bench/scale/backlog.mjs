// A long queue, first with nobody to take from it, and then while an instance works it off as fast as it grows.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { copyQueued } from "../console/copies.mjs";
import { bothSizes, compare, mapValues } from "./compare.mjs";
import { startStage } from "./stage.mjs";

const maxBytesOfTask = 1000;
/** The backlog is of the capability that is called, but only an instance with this tag can take it. */
const tags = ["backlog"];
const options = { agentTags: tags };

async function infoOf(redis, field) {
  return Number(new RegExp(`^${field}:(\\d+)`, "m").exec(await redis.info())[1]);
}

/** Gives the bytes of Redis's memory for each task, beyond its input. */
async function fill({ settings }, caller, count) {
  const redis = new Redis(settings.REACH_REDIS_URL);
  async function untilRewritten() {
    while (await infoOf(redis, "aof_rewrite_in_progress")) await sleep(100);
  }
  try {
    const before = await infoOf(redis, "used_memory");
    const original = await caller("submit", { count: 1, options });
    const { last } = await copyQueued(settings, original, count, Date.now());
    await sleep(Math.max(0, last - Date.now()));
    // Or else the filling would bring on a rewrite of the append-only file in the middle of the measuring.
    await untilRewritten();
    await redis.bgrewriteaof();
    await untilRewritten();
    return ((await infoOf(redis, "used_memory")) - before) / count - original.inputBytes;
  } finally {
    redis.disconnect();
  }
}

export async function measureBacklog(run) {
  const { seconds, turnTasks: count } = run;
  const sides = await bothSizes(run.queued, async (queued, side) => {
    // The default is the larger size itself, which would leave no room for the calls.
    const stage = await startStage(side, run, { env: { REACH_MAX_QUEUED_TASKS: `${queued + count + 1000}` } });
    await stage.startAgents();
    const caller = await stage.startCaller();
    return { stage, caller, bytes: await fill(stage, caller, queued) };
  });
  const calling = mapValues(sides, (side) => ({ ...side, load: () => side.caller("call", { seconds }) }));
  const beside = await compare("queued tasks that nobody can take", calling, run);

  for (const side of Object.values(sides)) {
    const agents = await side.stage.startAgents({ tags, held: true });
    side.load = async () => {
      await Promise.all([agents("allow", { count }), side.caller("submit", { count, options })]);
      return count;
    };
  }
  return [
    ...beside,
    ...(await compare("queued tasks", sides, run)),
    ...Object.values(sides).map(({ size, bytes }) => ({
      name: `Redis's bytes beyond the input, for each of ${size} queued`,
      value: bytes,
      atMost: maxBytesOfTask,
    })),
  ];
}
