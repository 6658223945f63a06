// Two meshes alike, loaded in turn with plain calls. On one of them, workflow runs wait for a person.
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { inFlight } from "../contenders.mjs";
import { percentile } from "../statistics.mjs";
import { inTurns, startStage } from "./stage.mjs";

const expression = (text) => `\${{ ${text} }}`;
const workflow = {
  name: "bench.ask",
  steps: { person: { ask: `May run ${expression("input")} go on?` } },
  output: [expression("input"), expression("steps.person.output.value")],
};

export async function measureWaiting(atEnd, options) {
  const { runs: count, seconds } = options;
  const stages = {};
  const sides = {};
  for (const side of ["alone", "beside"]) {
    const stage = await startStage(side, workflow, atEnd, options);
    const caller = (await stage.join("caller")).process;
    stages[side] = stage;
    sides[side] = async () => {
      const started = performance.now();
      caller.send({ inFlight, seconds });
      const [{ calls }] = await once(caller, "message");
      await stage.untilArchived(calls);
      return (calls * 1000) / (performance.now() - started);
    };
  }
  const { mesh, url } = stages.beside;
  const starting = performance.now();
  const runs = await mesh.submitMany(
    Array.from({ length: count }, (_, input) => ({ capability: workflow.name, input })),
  );
  while ((await mesh.questions({ limit: 1 })).total < count) await sleep(200);
  const startMs = performance.now() - starting;
  // An orchestrator keeps its last 1,000 runs in memory for a minute. Parking those is done once, and is shown apart.
  const settlingShare = await extraShare(stages, async () => {
    for (const run of runs.slice(-1000).reverse()) while ((await run.get()).state !== "waiting") await sleep(1000);
  });

  await inTurns(2, sides);
  const rounds = await inTurns(options.rounds, sides);
  const idleShare = await extraShare(stages, () => sleep(options.idleSeconds * 1000));

  const person = await connect({ url, identity: "approver" });
  atEnd(() => person.close());
  const answering = performance.now();
  await answerAll(person);
  const outputs = await Promise.all(runs.map((run) => run.result()));
  if (!outputs.every(([input, answer], at) => input === at && answer === "yes"))
    throw new Error("a run lost its answer");

  const median = (figureOf) => percentile(rounds.map(figureOf), 50);
  const kept = median(({ alone, beside }) => beside / alone);
  return [
    { name: "calls a second, alone", value: median(({ alone }) => alone) },
    { name: `beside ${count} waiting runs`, value: median(({ beside }) => beside) },
    { name: "their ratio", value: kept },
    { name: "% of the machine that the runs use while idle", value: 100 * idleShare },
    { name: "% of throughput lost, by both together", value: 100 * (1 - kept * (1 - idleShare)), atMost: 10 },
    { name: "ms until every run has asked", value: startMs },
    { name: "% of the machine then, until all are parked", value: 100 * settlingShare },
    { name: "ms to answer all, and for all to finish", value: performance.now() - answering },
  ];
}

/** The meshes share a machine, so what the runs burn all the time slows both, and would not show in the ratio. */
async function extraShare({ alone, beside }, wait) {
  const lead = () => beside.cpuMs() - alone.cpuMs();
  const [before, started] = [lead(), performance.now()];
  await wait();
  return Math.max(0, lead() - before) / ((performance.now() - started) * availableParallelism());
}

async function answerAll(person) {
  for (let open = true; open; ) {
    const { questions, next } = await person.questions({ limit: 250 });
    await Promise.all(questions.map(({ id }) => person.answer(id, "yes")));
    open = next !== undefined;
  }
}
