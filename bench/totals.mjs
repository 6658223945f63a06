// `npm run bench:totals`: what the console's calls cost in a large namespace, through the SDK and a router.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { namespace, startStage, timed } from "./context/stage.mjs";
import { cpuTimes } from "./cpu-time.mjs";
import { commandFor, multipleOf, runParts } from "./parts.mjs";
import { medians } from "./statistics.mjs";

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

async function figureOf(name, samples, work, pauseMs = 0) {
  const results = [];
  while (results.length < samples) {
    await sleep(pauseMs);
    results.push({ ms: (await timed(work)).ms });
  }
  return { name: `${name}, ms`, value: medians(results).ms };
}

/** Every edge is busy in every step, with eight buckets in each histogram. It fills only the rows that are read. */
async function measureTotals({ startMesh }, { edges, samples }) {
  const { mesh, db, members } = await startMesh("totals");
  const buckets = ["wait", "run"].flatMap((name) => [5, 6, 7, 8, 9, 10, 11, 12].map((at) => `${name}_${at}`));
  const summed = ["submitted", "found", "succeeded", "attempts", "input_tokens", "output_tokens", "cost", ...buckets];
  const into = `insert into totals (namespace, whole, resolution, at_ms, capability, caller, agent, ${summed})`;
  const spans = [
    [10_000, 20 * minute],
    [minute, 70 * minute],
    [hour, 31 * day],
    [day, 31 * day],
  ];
  for (const [resolution, [width, span]] of spans.entries()) {
    const last = Math.floor(Date.now() / width) * width;
    const times = `generate_series(${last - span}::int8, ${last}, ${width}) at`;
    await db.query(`${into} select '${namespace}', false, ${resolution}, at, 'capability-' || edge / 5,
      'caller-' || edge % 5, 'agent-' || edge % 50, ${summed.map(() => 1)} from ${times}, generate_series(0, ${edges - 1}) edge`);
    await db.query(
      `${into} select '${namespace}', true, ${resolution}, at, '', '', '', ${summed.map(() => edges)} from ${times}`,
    );
  }
  await db.query("vacuum analyze totals");

  const byEdge = { by: ["caller", "capability", "agent"] };
  assert.equal((await mesh.totals(byEdge)).rows.length, edges);
  const figures = [];
  for (const [span, spanMs] of Object.entries({ "15 minutes": 15 * minute, "an hour": hour, "30 days": 30 * day })) {
    const reads = {
      "by edge": byEdge,
      "by time": { by: "time" },
      "one by time": { by: "time", capability: "capability-1" },
    };
    for (const [name, options] of Object.entries(reads)) {
      const before = cpuTimes(members).postgres;
      figures.push(await figureOf(`${span}, ${name}`, samples, () => mesh.totals({ spanMs, ...options })));
      figures.push({ name: "  CPU in Postgres, ms", value: (cpuTimes(members).postgres - before) / samples / 1000 });
    }
  }
  return figures;
}

/** Each queue has one task, since a queue's length costs nothing to read. */
async function measureQueues({ startMesh }, { capabilities, samples }) {
  const { mesh } = await startMesh("queues");
  const names = Array.from({ length: capabilities }, (_, at) => `capability-${at}`);
  for (let at = 0; at < names.length; at += 100) {
    const offered = Object.fromEntries(names.slice(at, at + 100).map((name) => [name, () => {}]));
    await mesh.serve({ name: `agent-${at}`, capabilities: offered });
  }
  for (let queue = 0; queue < 10; queue++) {
    await Promise.all(names.map((name) => mesh.submit(name, null, { agent: `absent-${queue}` })));
  }
  const queued = (await mesh.queues()).reduce((sum, queue) => sum + queue.queued, 0);
  assert.equal(queued, 10 * capabilities);
  return [
    await figureOf("all, counted anew", samples, () => mesh.queues(), 1100),
    await figureOf("all, within a second of that", samples, () => mesh.queues()),
    await figureOf("one capability", samples, () => mesh.queues({ capability: names[0] })),
  ];
}

const parts = { totals: measureTotals, queues: measureQueues };
const options = commandFor("", parts)
  .name("node bench/totals.mjs")
  .option("--edges <n>", "totals: combinations of caller, capability and agent", multipleOf(5), 1000)
  .option("--capabilities <n>", "queues: each has ten", multipleOf(1), 1000)
  .option("--samples <n>", "of each call; medians are reported", multipleOf(1), 7)
  .parse()
  .opts();

await runParts(parts, options, async (part, atEnd) => part(await startStage(atEnd, options), options));
