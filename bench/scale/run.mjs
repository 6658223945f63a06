// `npm run bench:scale`: what a task costs at a usual size and at ten times it, and what a mesh costs besides.
import { InvalidArgumentError } from "commander";
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { measureBacklog } from "./backlog.mjs";
import { measureFailover, measureInstances } from "./fleet.mjs";
import { measureIdle } from "./idle.mjs";
import { measureCapabilities, measureKeys, measureRouters } from "./spread.mjs";
import { tablesOf } from "./tables.mjs";

const parts = {
  instances: measureInstances,
  capabilities: measureCapabilities,
  queued: measureBacklog,
  keys: measureKeys,
  routers: measureRouters,
  idle: measureIdle,
  failover: measureFailover,
};

function twoSizes(text) {
  const sizes = text.split(",").map(multipleOf(1));
  if (sizes.length === 2 && sizes[0] < sizes[1]) return sizes;
  throw new InvalidArgumentError("Give two sizes, the smaller first, such as 20,200.");
}

const command = commandFor("bench:scale", parts)
  .option("--instances <a,b>", "attached instances; failover uses the second size", twoSizes, [200, 2000])
  .option("--instance-routers <n>", "instances: the routers that they are shared among", multipleOf(1), 1)
  .option("--capabilities <a,b>", "called in turn; at most 1000, which one card can offer", twoSizes, [100, 1000])
  .option("--queued <a,b>", "tasks in one queue", twoSizes, [100_000, 1_000_000])
  .option("--keys <a,b>", "ordering keys that have tasks at once", twoSizes, [1000, 10_000])
  .option("--routers <a,b>", "each with a caller and an instance", twoSizes, [1, 4])
  .option("--router-slots <n>", "routers: the concurrency of each one's instance", multipleOf(1), 1024)
  .option("--rounds <n>", "turns of each size, after one that is not measured", multipleOf(1), 4)
  .option("--seconds <n>", "length of a turn of calls", multipleOf(0.25), 6)
  .option("--turn-tasks <n>", "queued: tasks that leave and join the queue in a turn", multipleOf(1), 15_000)
  .option("--upkeep-seconds <n>", "instances: time with no load; they rest after 60", multipleOf(1), 20)
  .option("--idle-seconds <n>", "idle: time that is measured, after half as long", multipleOf(1), 60)
  .addHelpText("after", "\nExample:\n  npm run bench:scale -- --only instances keys --instances 20,200 --keys 100,1000")
  .parse();
if (process.platform !== "linux")
  command.error("This benchmark reads CPU time and memory from /proc, so it needs Linux.");
const options = command.opts();

await runParts(parts, options, (part, atEnd) => part({ ...options, atEnd }), tablesOf);
