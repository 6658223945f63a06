import { randomUUID } from "node:crypto";
import { connect, PermanentError } from "agent-reach";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTarget } from "../actions/scene.ts";
import { startTestMesh } from "../support/mesh.ts";
import { aborted, gate } from "../support/two-routers.ts";

let mesh: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  mesh = await startTestMesh({ routers: 2, limits: { backoffMs: 10 } });
});
afterAll(() => mesh?.close());

const probe = (name, capability, more = {}) => ({ kind: "Probe", name, capability, every: "1h", ...more });
const policy = (capability, more) => ({ kind: "Policy", capability, ...more });
const echo = (input) => input;

/** The tests run side by side, since most of their time is spent waiting for a round. */
async function probing({ onTestFinished }) {
  const namespace = randomUUID();
  const [caller, host] = await Promise.all(
    [mesh.urls, mesh.urls.toReversed()].map((url) => connect({ url, namespace })),
  );
  onTestFinished(async () => {
    await caller.config.rollback({ version: 0 });
    await Promise.all([caller, host].map((each) => each.close({ timeoutMs: 0 })));
  });
  const files = (documents) => [
    { name: "probes.yaml", text: documents.map((one) => JSON.stringify(one)).join("\n---\n") },
  ];
  return {
    caller,
    serve: (capabilities, card = {}) => host.serve({ name: "worker", capabilities, ...card }),
    apply: (...documents) => caller.config.apply(files(documents), { prune: true }),
    tasksOf: async (name) =>
      (await caller.tasks({ labels: { "reach.probe": name } })).tasks.filter(({ parentId }) => !parentId).toReversed(),
    /** By probe: true for a pass, and the message of a failure. */
    async results(filter = {}) {
      const all = (await caller.profiles(filter)).flatMap(({ probes }) => probes);
      return Object.fromEntries(all.map(({ probe, passed, message }) => [probe, passed || message]));
    },
    verified: async () =>
      (await caller.profiles()).filter((each) => each.verified).map((each) => `${each.agent} ${each.agentVersion}`),
  };
}

test.concurrent("each version is probed once, at once, and a changed or removed probe verifies no longer", async (context) => {
  const { caller, serve, apply, tasksOf, results, verified } = await probing(context);
  // All offer one version of the capability, so a selector cannot tell the agent's versions apart.
  const adding = (error) => ({ add: { version: "1.0.0", handler: ({ a, b }) => a + b + error } });
  await Promise.all([1, 2].map(() => serve(adding(0), { version: "1.0.0" })));
  await serve(adding(0), { name: "other" });
  const sum = probe("sum", "add", { input: { a: 1, b: 2 }, check: "output == input.a + input.b" });
  await apply(sum);
  await context.expect.poll(verified).toEqual(["other 0.0.0", "worker 1.0.0"]);

  await serve(adding(1), { version: "2.0.0" });
  await context.expect
    .poll(() => caller.profiles({ agent: "worker" }))
    .toMatchObject([
      { agentVersion: "2.0.0", verified: false, probes: [{ message: expect.stringContaining("the output is 4") }] },
      { agentVersion: "1.0.0", verified: true },
    ]);
  expect((await tasksOf("sum")).map((task) => task.caller)).toEqual(Array(3).fill("reach.probe"));
  const [{ at, expiresAt }] = (await caller.profiles({ agent: "other" }))[0].probes;
  expect(expiresAt - at).toBe(3 * 3_600_000 + 60_000);

  await apply({ ...sum, check: "output == 4" });
  await context.expect.poll(verified).toEqual(["worker 2.0.0"]);
  await apply(policy("add", { maxAttempts: 2 }));
  await context.expect.poll(results).toEqual({});
  await caller.config.rollback();
  await context.expect.poll(verified).toEqual(["worker 2.0.0"]);
});

test.concurrent("a failure names its cause, and gets no retry, cached result or dead letter", async (context) => {
  const { caller, serve, apply, results } = await probing(context);
  const { url } = await startTarget(context, () => ({ ok: true }));
  let [flakyRuns, isBroken] = [0, false];
  await serve({
    echo,
    strict: { input: { type: "object" }, handler: echo },
    flaky: () => {
      if (flakyRuns++ === 0) throw new Error("not yet");
    },
    cached: () => (isBroken ? "wrong" : "right"),
  });
  const policies = [policy("flaky", { enforce: { maxAttempts: 5 } }), policy("cached", { cache: "1h" })];
  await apply(...policies);
  await caller.call("cached", null);
  isBroken = true;
  await apply(
    ...policies,
    { kind: "Workflow", name: "flow", steps: { a: { call: "echo", input: 7 } }, output: `\${{ steps.a.output }}` },
    { kind: "Action", name: "act", input: { type: "object" }, http: { url, method: "POST" } },
    probe("plain", "echo"),
    probe("fresh", "echo", { input: `\${{ schedule.at }}`, check: 'output == input && input.endsWith("Z")' }),
    probe("worded", "echo", { input: 1, check: ["true", { that: "output > 1", message: `got \${{ output }}` }] }),
    probe("unsound", "echo", { input: {}, check: "output.missing" }),
    probe("refused", "strict"),
    probe("flaky", "flaky"),
    probe("cached", "cached", { check: 'output == "right"' }),
    probe("flow", "flow", { check: "output == 7" }),
    probe("act", "act", { input: {}, check: "output.ok" }),
  );
  const saying = (text) => expect.stringContaining(text);
  await context.expect.poll(results).toEqual({
    plain: true,
    fresh: true,
    worded: "the check `output > 1` does not hold: got 1",
    unsound: saying("the check cannot be evaluated: the expression `output.missing` failed"),
    refused: saying("the agent refuses the probe's input"),
    flaky: "the task failed with HANDLER_FAILED: not yet",
    cached: saying('the output is "wrong"'),
    flow: true,
    act: true,
  });
  expect(flakyRuns).toBe(1);
  expect(await caller.call("cached", null)).toBe("right");
  expect((await caller.deadLetters.list()).letters).toEqual([]);
});

test.concurrent("a probe passes the filter that keeps other work from the unverified", async (context) => {
  const { caller, serve, apply } = await probing(context);
  await serve({ greet: () => "hello" }, { version: "1.0.0" });
  await serve({ greet: () => "oops" }, { version: "2.0.0" });
  await apply(
    policy("greet", { strategy: { filter: 'candidate.verified && task.labels.tier == "gold"' } }),
    probe("greets", "greet", { check: 'output == "hello"' }),
  );
  expect(await (await caller.submit("greet", null, { labels: { tier: "gold" } })).result()).toBe("hello");
});

test.concurrent("an agent or a workflow that gives no output in time fails", async (context) => {
  const { serve, apply, results } = await probing(context);
  await serve({ stuck: (_input, task) => aborted(task.signal) });
  // On a loaded machine a round may not get its turn in so short a time, and then the next one does.
  const brief = { every: "1s", timeout: "300ms" };
  await apply(
    { kind: "Workflow", name: "hung", steps: { a: { call: "stuck" } } },
    probe("stuck", "stuck", brief),
    probe("hung", "hung", brief),
  );
  const timedOut = expect.stringMatching(/^it timed out: /);
  await context.expect.poll(results).toEqual({ stuck: timedOut, hung: timedOut });
});

test.concurrent("a probe that cannot run says nothing, and asks nobody", async (context) => {
  const { caller, serve, apply, tasksOf, results } = await probing(context);
  let runs = 0;
  const counted = () => ++runs;
  await serve({ paused: counted, guarded: counted, private: counted, exempt: echo });
  await caller.pause({ capability: "paused" });
  const { warnings } = await apply(
    probe("paused", "paused", { timeout: "50ms" }),
    ...["guarded", "private", "exempt", "absent"].map((name) => probe(name, name)),
    policy("guarded", { approval: {} }),
    policy("private", { callers: ["shop"] }),
    policy("exempt", { approval: { if: 'caller != "reach.probe"' } }),
  );
  expect(warnings.map(({ line, message }) => `${line}: ${message}`)).toEqual([
    expect.stringMatching(/^3: the probe "guarded" will never run.* approval/),
    expect.stringMatching(/^5: the probe "private" will never run.*"callers"/),
    expect.stringMatching(/^9: no agent has registered "absent"/),
  ]);
  const reasons = () =>
    Promise.all(["paused", "guarded", "private"].map(async (name) => (await tasksOf(name))[0]?.error?.reason));
  await context.expect.poll(reasons).toEqual(["TIMED_OUT", "REJECTED", "PERMISSION_DENIED"]);
  await context.expect.poll(results).toEqual({ exempt: true });
  expect([runs, (await caller.questions()).total]).toEqual([0, 0]);
});

test.concurrent("rounds recur once each, do not pile up, and raise one alert when a version begins to fail", async (context) => {
  const { caller, serve, apply, tasksOf, results } = await probing(context);
  const [alerts, dueTimes, release] = [[], [], gate()];
  await caller.subscribe("reach.alert.*", (notice) => void alerts.push(notice));
  await serve({
    decays(dueAt) {
      if (dueTimes.push(Date.parse(dueAt)) > 1) throw new PermanentError("worn out");
    },
    slow: () => release.opened,
  });
  await apply(
    probe("decay", "decays", { every: "1s", input: `\${{ schedule.at }}` }),
    probe("slow", "slow", { every: undefined, cron: "* * * * * *" }),
  );
  await context.expect
    .poll(async () => (await caller.profiles({ capability: "decays" }))[0]?.probes[0]?.at >= dueTimes[2])
    .toBe(true);
  await context.expect
    .poll(() => alerts)
    .toMatchObject([
      {
        topic: "reach.alert.probe",
        data: { probe: "decay", agent: "worker", message: expect.stringContaining("worn out") },
      },
    ]);
  expect(new Set(dueTimes).size).toBe(dueTimes.length);
  expect(dueTimes.map((at) => (at - dueTimes[0]) % 1000)).toEqual(dueTimes.map(() => 0));
  expect(await tasksOf("slow")).toHaveLength(1);
  release.open();
  await context.expect.poll(results).toMatchObject({ slow: true });
});
