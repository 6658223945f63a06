import { describe, type TestContext, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { $, fileOf } from "../teams/workflow-scene.ts";

const length = 20;
const stepNumbers = upTo(length);

/** Each step adds its number to the list that the one before it gave. */
const steps = Object.fromEntries(
  stepNumbers.map((step) => {
    const before = step === 0 ? [] : $(`steps.s${step - 1}.output`);
    return [`s${step}`, { call: "append", input: { run: $("input.run"), heldAt: $("input.heldAt"), step, before } }];
  }),
);
const workflows = fileOf({ chain: { steps, output: $(`steps.s${length - 1}.output`) } });

/** It pays once for each step, and then holds the run's `heldAt` until SIGUSR2. */
const agentProgram = `
  import { connect } from "agent-reach";
  const released = new Promise((resolve) => (process.env.HOLDS ? process.on("SIGUSR2", resolve) : resolve()));
  async function append({ run, heldAt, step, before }, task) {
    console.log("started", run + "/" + step);
    await task.step("pay", () => console.log("paid", run + "/" + step));
    if (step === heldAt) {
      console.log("held", run + "/" + step);
      await released;
    }
    return [...before, step];
  }
  await (await connect()).serve({ name: "worker", concurrency: 200, capabilities: { append }, onError() {} });
  console.log("ready");`;

/** The kills must meet runs that an orchestrator holds, however slow the machine. */
const env = { REACH_PARK_AFTER_MS: "600000" };

async function setUp(t: TestContext) {
  const cluster = await startOwnCluster(t, { routers: 1, orchestrators: 1, env });
  const agents = [cluster.run(agentProgram, { HOLDS: "1" })];
  const caller = await cluster.join();
  await caller.config.apply(workflows);
  await agents[0].waitFor(/^ready/m);
  /** The steps of which an agent has printed this word, once for each time. */
  const printed = (word: string) =>
    agents.flatMap((agent) => agent.stdout().match(new RegExp(`(?<=^${word} ).*`, "gm")) ?? []).sort();
  return { cluster, agents, caller, printed };
}

/** One run for each step, held there, so that one kill meets them all. */
async function holdEveryStep(t: TestContext) {
  const scene = await setUp(t);
  const runs = await scene.caller.submitMany(
    stepNumbers.map((run) => ({ capability: "chain", input: { run, heldAt: run } })),
  );
  await t.expect.poll(() => scene.printed("held"), { timeout: 120_000 }).toHaveLength(length);
  const held = scene.printed("held");
  return {
    ...scene,
    runs,
    held,
    /** Gives the steps whose handlers started more than once. */
    async finish() {
      t.expect(await Promise.all(runs.map((run) => run.result()))).toEqual(Array(length).fill(stepNumbers));
      await t.expect.poll(() => scene.printed("paid")).toEqual(everyStepOf(stepNumbers));
      return scene.printed("started").filter((step, at, all) => step === all[at - 1]);
    },
  };
}

const everyStepOf = (runs) => runs.flatMap((run) => stepNumbers.map((step) => `${run}/${step}`)).sort();

describe.concurrent("SIGKILL at each step of a workflow", () => {
  test("of the orchestrator, during a step and then between two, runs no step again", async (t) => {
    const { cluster, agents, caller, runs, finish } = await holdEveryStep(t);
    const [orchestrator] = cluster.orchestrators;
    await orchestrator.restart();
    const isWaitingAgain = ({ state, attempts }) => state === "suspended" && attempts[0].outcome === "lost";
    const waitingAgain = async () => (await Promise.all(runs.map((run) => run.get()))).filter(isWaitingAgain);
    await t.expect.poll(waitingAgain, { timeout: 120_000 }).toHaveLength(length);

    orchestrator.pause();
    agents[0].signal("SIGUSR2");
    await t.expect.poll(async () => (await caller.tasks({ capability: "append", state: "running" })).tasks).toEqual([]);
    await orchestrator.restart();
    t.expect(await finish()).toEqual([]);
  });

  test("of an agent starts again only the steps that it held, and repeats nothing that they had recorded", async (t) => {
    const { cluster, agents, held, finish } = await holdEveryStep(t);
    await agents[0].stop("SIGKILL");
    agents.push(cluster.run(agentProgram));
    t.expect(await finish()).toEqual(held);
  });

  test("of the only router, as the steps end, runs no recorded step again", async (t) => {
    const { cluster, agents, held, finish } = await holdEveryStep(t);
    const [router] = cluster.routers;
    await router.kill();
    agents[0].signal("SIGUSR2");
    await router.restart();
    // A held step may start again, if its agent's lease ran out before the router was back.
    t.expect(held).toEqual(t.expect.arrayContaining(await finish()));
  });
});

test.concurrent("a run whose client and router are killed as it is submitted is absent or finishes", async (t) => {
  const { cluster, caller, printed } = await setUp(t);
  const client = cluster.run(`
    import { connect } from "agent-reach";
    const mesh = await connect();
    const submit = (run) => mesh.submit("chain", { run, heldAt: null }, { labels: { run: String(run) } });
    for (let run = 0; run < 10; run++) await submit(run);
    for (let run = 10; run < 30; run++) {
      submit(run);
      await new Promise(setImmediate);
    }
    process.kill(process.pid, "SIGKILL");`);
  t.expect(await client.exited).toMatchObject({ signal: "SIGKILL" });
  await cluster.routers[0].restart();

  const { tasks } = await caller.tasks({ capability: "chain" });
  const stored = tasks.map(({ labels }) => Number(labels.run));
  t.expect(stored).toEqual(t.expect.arrayContaining(upTo(10)));
  for (const { id } of tasks) t.expect(await caller.task(id).result()).toEqual(stepNumbers);
  const nodes = (await caller.tasks({ capability: "append", limit: 1000 })).tasks;
  t.expect(nodes.map(({ labels, key }) => `${labels.run}/${key.slice(1)}`).sort()).toEqual(everyStepOf(stored));
  await t.expect.poll(() => [...new Set(printed("paid"))]).toEqual(everyStepOf(stored));
});
