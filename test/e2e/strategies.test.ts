import { setTimeout as sleep } from "node:timers/promises";
import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { configure, overlapCounter } from "../support/flow-scenes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ noAgentMs: 500 });
const never = "1h";

/** `here` and `there` each serve an agent of "work", on the caller's router and on the other. */
async function setUp(policy?: object) {
  const parts = await scene();
  const on =
    (client) =>
    async (name, handler = () => name, card = {}) => {
      const agent = await client.serve({ name, capabilities: { work: handler }, onError() {}, ...card });
      // This has both routers read the roster.
      await Promise.all([parts.caller.tools(), parts.host.tools()]);
      return agent;
    };
  const route = (fields) => configure(parts, { capability: "work", ...fields });
  if (policy) await route(policy);
  /** One after another. A failure gives its reason. */
  async function calls(count, options = {}, input = null) {
    const outcomes = [];
    while (outcomes.length < count)
      outcomes.push(await parts.caller.call("work", input, options).catch(({ reason }) => reason));
    return outcomes;
  }
  return { ...parts, here: on(parts.caller), there: on(parts.host), route, calls };
}

const countOf = (items, wanted) => items.filter((item) => item === wanted).length;
const broken = () => {
  throw new Error("broken");
};
/** Given true, it keeps its slot until `finish` opens. */
const holding = (name, finish) => (hold) => (hold ? finish.opened : name);
async function occupy(caller, options) {
  const handle = await caller.submit("work", true, options);
  await untilState(handle, "running");
  return handle;
}

describe("profiles", () => {
  test("count each version's attempts, their cost and one score for each task, and never bad input", async () => {
    const { caller, there } = await setUp();
    await there(
      "a",
      (input, task) => {
        task.usage({ cost: 2 });
        if (input === "bad") throw new PermanentError("no such order");
        return input === "break" ? broken() : input;
      },
      { version: "1.2.0" },
    );
    const handles = await caller.submitMany(
      ["x", "y", "z", "break", "bad", "bad"].map((input) => ({ capability: "work", input, maxAttempts: 1 })),
    );
    await Promise.allSettled(handles.map((handle) => handle.result()));

    expect(await handles[0].feedback(1)).toEqual({ agent: "a", agentVersion: "1.2.0" });
    await Promise.all([handles[0].feedback(1), handles[1].feedback(0.5)]);
    expect((await failureOf(handles[0].feedback(0))).reason).toBe("IDEMPOTENCY_CONFLICT");
    expect(await handles[4].feedback(0)).toBeUndefined();
    const unfinished = await caller.submit("work", null, { delayMs: 60_000 });
    expect((await failureOf(unfinished.feedback(1))).message).toContain("only a task that has ended");

    const near = (value) => expect.closeTo(value, 1);
    await expect
      .poll(() => caller.profiles({ agent: "a" }))
      .toMatchObject([
        {
          capability: "work",
          agentVersion: "1.2.0",
          attempts: near(4),
          successRate: near(0.75),
          cost: near(2),
          ratings: near(2),
          feedback: near(0.75),
          verified: false,
        },
      ]);
  });

  test("a caller's short timeout is not held against an agent, and the policy's is", async () => {
    const { caller, there, calls } = await setUp({ timeout: "300ms", maxAttempts: 1 });
    await there("a", (_, task) => aborted(task.signal));
    expect(await calls(2, { timeoutMs: 5 })).toEqual(["TIMED_OUT", "TIMED_OUT"]);
    await calls(1);
    await expect.poll(() => caller.profiles()).toMatchObject([{ attempts: expect.closeTo(1, 1), successRate: 0 }]);
  });

  test("`profile` goes by the card's confidence, until the evidence says otherwise", async () => {
    const { caller, here, there, calls } = await setUp({ strategy: "profile", maxAttempts: 1 });
    await there("boaster", broken, { confidence: 1 });
    await here("modest", undefined, { confidence: 0.6 });
    const first = await caller.submit("work");
    await failureOf(first.result());
    expect((await caller.why(first.id)).choice).toMatchObject({
      strategy: "profile",
      at: expect.any(Date),
      candidates: [
        { agent: "boaster", score: 0.59, chosen: true },
        { agent: "modest", score: 0.47, chosen: false },
      ],
    });
    await expect.poll(() => calls(3)).toEqual(["modest", "modest", "modest"]);
  });
});

describe("adaptive", () => {
  test("an agent that fails at once, or refuses everything, does not attract a backlog", async () => {
    const { caller, here, there } = await setUp({ strategy: "adaptive", patience: never, maxAttempts: 1 });
    await here("good", () => sleep(2, "good"), { concurrency: 2 });
    await there("failing", broken, { concurrency: 4 });
    await there("refusing", () => Promise.reject(new PermanentError("no key")), { concurrency: 4 });
    await caller.call("work", null, { agent: "good" });
    // The other router must have heard of one success, or it has nothing to judge by.
    await expect.poll(async () => (await caller.profiles({ agent: "good" })).length).toBe(1);
    const handles = await caller.submitMany(Array(300).fill({ capability: "work" }));
    const outcomes = await Promise.all(handles.map((handle) => handle.result().catch(() => "failed")));
    expect(countOf(outcomes.slice(150), "good")).toBeGreaterThan(135);
  });

  test("a task waits for the good agent, says so, and goes to the bad one when its patience is over", async () => {
    const { caller, here, there, route, calls } = await setUp({
      strategy: "adaptive",
      patience: never,
      maxAttempts: 1,
    });
    const finish = gate();
    let mended = false;
    await here("good", holding("good", finish), { concurrency: 1 });
    await there("bad", () => (mended ? "bad" : broken()));
    await calls(8, { agent: "good" });
    await calls(8, { agent: "bad" });
    mended = true;
    await occupy(caller, { agent: "good" });
    await expect.poll(async () => (await caller.profiles()).length).toBe(2);

    const waiting = await caller.submit("work");
    await expect
      .poll(async () => (await waiting.get()).waitingFor)
      .toMatchObject({ reason: "preference", message: expect.stringContaining('"bad" does far worse') });
    await route({ strategy: "adaptive", patience: "20ms" });
    expect(await waiting.result()).toBe("bad");
    finish.open();
  });

  test("an agent that hangs is found out, though only its callers' total timeouts end its attempts", async () => {
    const { caller, here } = await setUp({ strategy: "adaptive" });
    let hung = 0;
    await here("good");
    await here("hung", (_, task) => ++hung && aborted(task.signal));
    for (let n = 0; n < 30; n++) await caller.call("work", null, { totalTimeoutMs: 200 }).catch(() => {});
    expect(hung).toBeLessThan(20);
  });

  test("pairings: each upstream agent's work goes to the one that does well after it", async () => {
    const { caller, host, here, there } = await setUp({ strategy: "adaptive", patience: never, maxAttempts: 1 });
    await here("reads-xml", (format) => (format === "xml" ? "ok" : broken()));
    await here("reads-csv", (format) => (format === "csv" ? "ok" : broken()));
    for (const format of ["xml", "csv"]) {
      await host.serve({
        name: `writes-${format}`,
        capabilities: { [format]: (_, task) => task.call("work", format).catch(() => "failed") },
      });
    }
    const outcomes = [];
    for (let round = 0; round < 30; round++)
      outcomes.push(...(await Promise.all([caller.call("xml"), caller.call("csv")])));
    expect(countOf(outcomes.slice(20), "ok")).toBeGreaterThanOrEqual(36);
    await expect
      .poll(async () => (await caller.profiles({ agent: "reads-xml" }))[0]?.pairings)
      .toMatchObject([
        { after: "writes-xml", successRate: expect.closeTo(1) },
        { after: "writes-csv", successRate: 0 },
      ]);

    await there("source", () => "xml", { capabilities: { source: () => "xml" } });
    const source = await caller.submit("source", null, { delayMs: 20 });
    const dependent = await caller.submit("work", "xml", { dependsOn: [source.id] });
    await dependent.result().catch(() => {});
    expect((await caller.why(dependent.id)).choice.candidates[0].note).toContain('after "source"');
  });
});

describe("an expression", () => {
  const strategy = { filter: "task.input.region in candidate.tags", score: "-candidate.metadata.price" };

  test("filters and scores by the task and the candidate, and `why` shows both", async () => {
    const { caller, here, there, calls } = await setUp({ strategy });
    const finish = gate();
    await here("dear", undefined, { tags: ["eu", "us"], metadata: { price: 9 } });
    await here("cheap", ({ hold }) => (hold ? finish.opened : "cheap"), {
      tags: ["eu"],
      metadata: { price: 1.5 },
      concurrency: 1,
    });
    await there("elsewhere", undefined, { tags: ["asia"], metadata: { price: 0 } });
    expect(await calls(2, {}, { region: "eu" })).toEqual(["cheap", "cheap"]);
    expect(await calls(1, {}, { region: "us" })).toEqual(["dear"]);
    expect(await calls(1, {}, { region: "asia" })).toEqual(["elsewhere"]);

    const held = await caller.submit("work", { region: "eu", hold: true });
    await untilState(held, "running");
    expect(await calls(1, {}, { region: "eu" })).toEqual(["dear"]);
    expect((await caller.why(held.id)).choice.candidates).toMatchObject([
      { agent: "cheap", score: -1.5, chosen: true },
      { agent: "dear", score: -9 },
      { agent: "elsewhere", excluded: true, note: "does not pass the strategy's filter" },
    ]);
    finish.open();
  });

  test("with nobody left a call fails and names the cause, and a submit waits for an agent that passes", async () => {
    const { caller, here, there } = await setUp({ strategy });
    await here("eu", undefined, { tags: ["eu"] });
    const waiting = await caller.submit("work", { region: "mars" });
    const [nobody, misfit] = await Promise.all(
      [{ region: "mars" }, {}].map((input) => failureOf(caller.call("work", input))),
    );
    expect(nobody).toMatchObject({
      reason: "NO_AGENT",
      message: expect.stringContaining("passes its policy's filter"),
    });
    expect(misfit.message).toContain('there is no field "region"');
    expect((await waiting.get()).waitingFor.reason).toBe("agent");
    await there("rover", undefined, { tags: ["mars"] });
    expect(await waiting.result()).toBe("rover");
  });

  test("a filter on how busy an instance is holds for every task of a backlog", async () => {
    const { caller, here } = await setUp({ strategy: { filter: "candidate.active < 2" } });
    const overlap = overlapCounter();
    await here(
      "a",
      overlap.counting(() => sleep(5)),
    );
    const handles = await caller.submitMany(Array(20).fill({ capability: "work" }));
    await Promise.all(handles.map((handle) => handle.result()));
    expect(overlap.most).toBe(2);
  });

  test("binds the tasks that were queued before it", async () => {
    const { caller, here, there, route } = await setUp();
    await (await here("gone")).close();
    const handles = await caller.submitMany(
      ["eu", "us", "eu"].map((region) => ({ capability: "work", input: { region } })),
    );
    await route({ strategy });
    await here("us", undefined, { tags: ["us"] });
    expect(await handles[1].result()).toBe("us");
    await there("eu", undefined, { tags: ["eu"] });
    expect(await Promise.all(handles.map((handle) => handle.result()))).toEqual(["eu", "us", "eu"]);
  });
});

describe("a retry", () => {
  test("waits for another instance, though the one that failed is newer and free", async () => {
    const { caller, here, there } = await setUp({ patience: never });
    const finish = gate();
    await here("old", holding("old", finish), { version: "1.0.0", concurrency: 1 });
    await there("new", broken, { version: "2.0.0" });
    await occupy(caller, { agent: "old" });
    const task = await caller.submit("work");
    await expect.poll(async () => (await task.get()).waitingFor.reason).toBe("preference");
    finish.open();
    expect(await task.result()).toBe("old");
    expect((await task.get()).attempts.map(({ agent }) => agent)).toEqual(["new", "old"]);
  });

  test("goes back when the others stay busy, or are paused", async () => {
    const { caller, here, there, route } = await setUp({ patience: "50ms" });
    const finish = gate();
    await here("busy", holding("busy", finish), { concurrency: 1 });
    await there("flaky", (_, task) => (task.attempt === 1 ? broken() : "flaky"));
    await occupy(caller, { agent: "busy" });
    expect(await caller.call("work")).toBe("flaky");
    await route({ patience: never });
    await caller.pause({ agent: "busy" });
    expect(await caller.call("work")).toBe("flaky");
    finish.open();
  });
});

describe("a session", () => {
  test("stays on one instance, from tasks that race and as others join, and moves once when that leaves", async () => {
    const { mesh, caller, join, here, there, calls } = await setUp();
    const agents = { a: await here("a"), b: await there("b") };
    const twin = await join({ identity: "tester", url: mesh.urls.toReversed() });
    const racing = await Promise.all(
      [caller, twin].flatMap((client) =>
        Array.from({ length: 6 }, () => client.call("work", null, { session: "对话 1" })),
      ),
    );
    const [home] = racing;
    expect(racing).toEqual(Array(12).fill(home));
    await there("newer", undefined, { version: "9.0.0" });
    expect(await calls(3, { session: "对话 1" })).toEqual(Array(3).fill(home));
    expect(await calls(1, { session: "another" })).toEqual(["newer"]);

    await agents[home].close();
    const [moved] = await calls(1, { session: "对话 1" });
    await here("newest", undefined, { version: "10.0.0" });
    expect(await calls(3, { session: "对话 1" })).toEqual(Array(3).fill(moved));
  });

  test.each(["here", "there"])("moves for good from an agent that is paused %s", async (where) => {
    const parts = await setUp({ patience: "20ms" });
    await parts[where]("home");
    await parts.calls(1, { session: "s" });
    await parts.here("other");
    await parts.caller.pause({ agent: "home" });
    expect(await parts.calls(1, { session: "s" })).toEqual(["other"]);
    await parts.caller.resume({ agent: "home" });
    expect(await parts.calls(2, { session: "s" })).toEqual(["other", "other"]);
  });

  test("shares no cached result with another", async () => {
    const { here, calls } = await setUp({ cache: "1m" });
    await here("a", (_, task) => task.session);
    expect([await calls(1, { session: "one" }), await calls(1, { session: "two" })]).toEqual([["one"], ["two"]]);
  });

  test("waits for its busy instance, retries there, and spans that instance's capabilities", async () => {
    const { caller, host, here } = await setUp({ patience: "0s" });
    const finish = gate();
    const capabilities = (name) => ({
      work: holding(name, finish),
      flaky: (_, task) => (task.attempt === 1 ? broken() : [name, task.session]),
    });
    await host.serve({ name: "home", concurrency: 1, capabilities: capabilities("home") });
    await occupy(caller, { session: "s" });
    await here("idle", undefined, { capabilities: capabilities("idle") });
    const next = await caller.submit("flaky", null, { session: "s" });
    await expect
      .poll(async () => (await next.get()).waitingFor)
      .toMatchObject({ reason: "preference", message: expect.stringContaining("has the task's session") });
    expect(await caller.call("work")).toBe("idle");
    finish.open();
    expect(await next.result()).toEqual(["home", "s"]);
  });
});

describe("a canary", () => {
  const canary = { version: "2.0.0", weight: "25%", maxSlowdown: 1000 };
  const many = async (caller, count) => {
    const handles = await caller.submitMany(Array(count).fill({ capability: "work" }));
    return Promise.all(handles.map((handle) => handle.result()));
  };

  test("gets its share of the tasks, though it is the newest, and all of them once it is alone", async () => {
    const { caller, here, there } = await setUp({ canary, patience: never });
    const stable = await here("w", () => "stable", { version: "1.0.0" });
    await there("w", () => "canary", { version: "2.0.0" });
    // 100, give or take five standard deviations.
    const share = countOf(await many(caller, 400), "canary");
    expect(share).toBeGreaterThan(56);
    expect(share).toBeLessThan(144);
    await stable.close();
    expect(await many(caller, 5)).toEqual(Array(5).fill("canary"));
  });

  test("that does worse is rolled back, with an alert, and loses no task", async () => {
    const { caller, host, here, there } = await setUp({ canary, patience: never });
    const alerts = [];
    await caller.subscribe("reach.alert.canary", ({ data }) => void alerts.push(data));
    let attempts = 0;
    await here("w", () => "stable", { version: "1.0.0" });
    await there("w", () => attempts++ < 0 || broken(), { version: "2.0.0" });
    expect(await many(caller, 160)).toEqual(Array(160).fill("stable"));
    await expect
      .poll(() => alerts)
      .toMatchObject([{ capability: "work", version: "2.0.0", message: expect.stringContaining("succeeds 0%") }]);

    const { id } = await caller.submit("work", null, { delayMs: 60_000 });
    await expect.poll(async () => (await host.why(id)).choice.candidates[1].note).toContain("rolled back");
    const before = attempts;
    await many(caller, 60);
    expect(attempts).toBe(before);
  });

  test("whose version nobody has gives a warning, as does a filter on `verified` with no probe", async () => {
    const { caller, here } = await setUp();
    await here("w", undefined, { version: "1.0.0" });
    const text = JSON.stringify({
      kind: "Policy",
      capability: "work",
      canary,
      strategy: { filter: "candidate.verified" },
    });
    const { warnings } = await caller.config.apply([{ name: "policy.json", text }]);
    expect(warnings.map(({ message }) => message)).toEqual([
      expect.stringContaining("its versions are 1.0.0"),
      expect.stringContaining("has no probe"),
    ]);
  });

  test("is rolled back by a probe that only it fails, and the doctor says how it stands", async () => {
    const { caller, here, there } = await setUp({ canary });
    const finding = async () => (await caller.doctor()).find(({ check }) => check === "canaries");
    await here("w", () => "right", { version: "1.0.0" });
    expect(await finding()).toMatchObject({
      level: "warning",
      message: expect.stringContaining("all the tasks go to 1.0.0"),
    });
    await there("w", () => "wrong", { version: "2.0.0" });
    expect(await finding()).toMatchObject({ level: "ok", message: expect.stringContaining("gets 25% of the tasks") });
    const probe = { kind: "Probe", name: "p", capability: "work", check: 'output == "right"' };
    await caller.config.apply([{ name: "probe.json", text: JSON.stringify(probe) }]);
    await expect.poll(async () => (await finding()).message).toContain('rolled back: it fails the probe "p"');
  });
});
