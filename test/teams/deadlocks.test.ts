import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { keys } from "../../services/router/src/keys.ts";
import { parseRecord } from "../../services/router/src/task/record-text.ts";
import { attemptOutcomes, upTo } from "../support/fault-scenes.ts";
import { configure, serveOnBoth } from "../support/flow-scenes.ts";
import { onStoreOpened } from "../support/opened-stores.ts";
import { runReach } from "../support/processes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

// Neither parking nor the reconciler comes to the rescue, so a cycle that is not found at once hangs its test.
const hour = 3_600_000;
const scene = useTwoRouters({ parkAfterMs: hour, reconcileMs: hour });

/** The last store that was opened. */
const opened = { store: undefined };
onStoreOpened((store) => (opened.store = store));

const callsItself = (depth, task) => (depth === 0 ? "done" : task.call("skill", depth - 1));
const reasonOf = (promise) => promise.then(String, (error) => error.reason);
const linksOf = ({ details }) => details.cycle.map(({ link }) => link);
const idsOf = ({ details }) => details.cycle.map(({ taskId }) => taskId);
const endingsOf = (handles) => Promise.all(handles.map((handle) => reasonOf(handle.result())));

/** A handler that is told later which task to wait for. It gives "done", or the reason why that task failed. */
function waiter(client) {
  const told = gate();
  const handler = async () =>
    client
      .task((await told.opened).id)
      .result()
      .then(
        () => "done",
        (error) => `met ${error.reason}`,
      );
  return { handler, waitFor: told.open };
}

/** Waits are told in the order in which they began, so the earlier ones are known once a new one has been failed. */
async function untilWaitsAreTold({ caller, host }) {
  await host.serve({ name: "marker", capabilities: { marker: (_, task) => host.task(task.id).result() } });
  expect(await reasonOf(caller.call("marker"))).toBe("DEADLOCK");
}

describe("parents that fill every slot", () => {
  test("A → B → A finishes at concurrency 1", async () => {
    const { caller, serve } = await scene();
    await serve({ a: (back, task) => (back ? "done" : task.call("b")) }, { name: "a", concurrency: 1 });
    await caller.serve({ name: "b", concurrency: 1, capabilities: { b: (_, task) => task.call("a", true) } });
    expect(await caller.call("a", false)).toBe("done");
  });

  test("finish at an agent's concurrency of 2, and fail fast if they hand their ordering key on", async () => {
    const { caller, serve } = await scene();
    const both = gate();
    let started = 0;
    async function skill(options, task) {
      if (!options) return "done";
      if (++started === 2) both.open();
      await both.opened;
      return task.call("skill", null, options);
    }
    await serve({ skill }, { concurrency: 2, onError() {} });
    const twice = (options) => upTo(2).map(() => caller.call("skill", options, options));
    expect(await Promise.all(twice({}))).toEqual(["done", "done"]);
    for (const error of await Promise.all(twice({ orderingKey: "k" }).map(failureOf))) {
      expect(error.cause).toMatchObject({ reason: "DEADLOCK", message: expect.stringContaining('ordering key "k"') });
    }
  });

  test.for([2, 200])("under a policy's concurrency of %i lose one child, and the rest finish", async (count) => {
    const own = await scene();
    await configure(own, { capability: "skill", concurrency: count });
    const all = gate();
    let started = 0;
    async function skill(depth, task) {
      if (++started === count) all.open();
      await all.opened;
      return callsItself(depth, task);
    }
    await serveOnBoth(own, { skill }, { concurrency: count / 2 });
    const outcomes = await Promise.allSettled(upTo(count).map(() => own.caller.call("skill", 1)));
    const errors = outcomes.flatMap(({ reason }) => reason ?? []);
    expect(errors).toMatchObject([{ reason: "HANDLER_FAILED", cause: { reason: "DEADLOCK", retryable: false } }]);
    expect(linksOf(errors[0].cause)).toEqual(["concurrency_limit", "wait"]);
    expect(errors[0].message).toContain(`concurrency of ${count}, held by ${count - 1} other stuck task(s)`);
  });
});

describe("a cycle loses one task, whose error names it:", () => {
  test("a handler that waits for itself", async () => {
    const { caller, host, serve } = await scene();
    await serve({ work: (_, task) => host.task(task.id).result() });
    const handle = await caller.submit("work");
    expect(idsOf(await failureOf(handle.result()))).toEqual([handle.id]);
  });

  test("twenty pairs of handlers on two routers that begin to wait for each other together", async () => {
    const { caller, host, serve } = await scene();
    const pairs = upTo(20).map(() => [waiter(caller), waiter(host)]);
    await caller.serve({ name: "left", concurrency: 20, capabilities: { left: (n) => pairs[n][0].handler() } });
    await serve({ right: (n) => pairs[n][1].handler() }, { concurrency: 20 });
    const handles = await Promise.all(
      upTo(20).map((n) => Promise.all([caller.submit("left", n), caller.submit("right", n)])),
    );
    for (const [n, pair] of pairs.entries()) for (const side of [0, 1]) pair[side].waitFor(handles[n][1 - side]);
    for (const pair of handles) expect((await endingsOf(pair)).sort()).toEqual(["DEADLOCK", "met DEADLOCK"]);
  });

  test.for([
    { link: "dependency", options: (first) => ({ dependsOn: [first] }) },
    { link: "order", options: () => ({ orderingKey: "k" }) },
  ])("a handler that waits for a task which it holds up by $link", async ({ link, options }) => {
    const { caller, host, serve } = await scene();
    const { handler, waitFor } = waiter(host);
    await serve({ wait: handler, work: () => "done" });
    const first = await caller.submit("wait", null, { orderingKey: "k" });
    const [second, bystander] = await caller.submitMany(upTo(2).map(() => ({ capability: "work", ...options(first) })));
    waitFor(second);
    const error = await failureOf(second.result());
    expect([idsOf(error), linksOf(error)]).toEqual([
      [second.id, first.id],
      [link, "wait"],
    ]);
    expect(await endingsOf([first, bystander])).toEqual(["met DEADLOCK", "done"]);
  });

  test("two parents that each call on the other's ordering key", async () => {
    const own = await scene();
    const start = gate();
    const cross = (orderingKey, task) => start.opened.then(() => task.call("work", null, { orderingKey }));
    await serveOnBoth(own, { cross, work: () => "done" });
    const submit = (held, wanted) => own.caller.submit("cross", wanted, { orderingKey: held });
    const parents = [await submit("j", "k"), await submit("k", "j")];
    start.open();
    const errors = (await Promise.allSettled(parents.map((one) => one.result()))).flatMap(({ reason }) => reason ?? []);
    expect(errors.map(({ cause }) => linksOf(cause))).toEqual([["order", "wait", "order", "wait"]]);
  });

  test("a wait, a dependency, a limit and an ordering key together", async () => {
    const own = await scene();
    const { caller, host } = own;
    await configure(own, { capability: "scarce", concurrency: 1 });
    const [keyed, placed] = [waiter(caller), waiter(host)];
    await serveOnBoth(own, { keyed: keyed.handler, scarce: placed.handler, work: () => "done" });
    const keyHolder = await caller.submit("keyed", null, { orderingKey: "k" });
    const placeHolder = await caller.submit("scarce");
    await untilState(placeHolder, "running");
    const queued = await caller.submit("scarce");
    const behind = await caller.submit("work", null, { orderingKey: "k" });
    const dependent = await caller.submit("work", null, { dependsOn: [queued] });
    keyed.waitFor(dependent);
    placed.waitFor(behind);
    const handles = [keyHolder, placeHolder, queued, behind, dependent];
    await endingsOf(handles);
    const errors = (await Promise.all(handles.map((one) => one.get()))).map(({ error }) => error);
    const [error, ...more] = errors.filter((one) => one?.reason === "DEADLOCK");
    expect(more).toEqual([]);
    expect(linksOf(error).sort()).toEqual(["concurrency_limit", "dependency", "order", "wait", "wait"]);
  });

  test("two parked handlers, of which the other runs again", async () => {
    const { caller, host, serve } = await scene();
    const sides = [waiter(host), waiter(host)];
    const capabilities = { wait: (side) => sides[side].handler() };
    const agent = await serve(capabilities, { concurrency: 2 });
    const handles = [await caller.submit("wait", 0), await caller.submit("wait", 1)];
    for (const handle of handles) await untilState(handle, "running");
    // An agent that is closing parks a handler as soon as it waits.
    const closed = agent.close();
    for (const side of [0, 1]) sides[side].waitFor(handles[1 - side]);
    await closed;
    expect(linksOf(await Promise.race(handles.map((one) => failureOf(one.result()))))).toEqual(["wait", "wait"]);
    await serve(capabilities);
    expect((await endingsOf(handles)).sort()).toEqual(["DEADLOCK", "met DEADLOCK"]);
    expect((await Promise.all(handles.map(attemptOutcomes))).sort()).toEqual([["parked"], ["parked", "succeeded"]]);
  });

  test("a loop whose arbiter needs the place of the task that began it", async () => {
    const own = await scene();
    await configure(own, { capability: "lead", concurrency: 1 }, { capability: "echo", loops: { arbiter: "lead" } });
    const echo = (_, task) => task.call("echo", "again");
    await own.serve({ lead: echo, echo }, { onError() {} });
    let error = await failureOf(own.caller.call("lead"));
    while (error.cause) error = error.cause;
    expect(linksOf(error)).toEqual(["concurrency_limit", "wait", "wait", "wait", "arbiter"]);
  });

  test("a workflow whose step needs the place of its caller", async () => {
    const own = await scene();
    await own.serve({ lead: (_, task) => task.call("flow") }, { onError() {} });
    const flow = { kind: "Workflow", name: "flow", steps: { only: { call: "lead" } } };
    await configure(own, { capability: "lead", concurrency: 1 }, flow);
    const { id } = await own.caller.submit("lead");
    await failureOf(own.caller.task(id).result());
    expect((await own.caller.why(id)).deadlock).toEqual([expect.any(String), id, expect.any(String)]);
  });

  test("a cached call that waits for an identical one", async () => {
    const own = await scene();
    await configure(own, { capability: "cached", cache: "1m" });
    const { handler, waitFor } = waiter(own.host);
    await own.serve({ cached: handler });
    const [leader, sharer] = [await own.caller.submit("cached"), await own.caller.submit("cached")];
    waitFor(sharer);
    expect(linksOf(await failureOf(sharer.result()))).toEqual(["shared_run", "wait"]);
    expect(await leader.result()).toBe("met DEADLOCK");
  });
});

describe("a cycle is found when it is closed by", () => {
  /** A handler of `capability` waits for a task that `slow` holds back. Gives the cycle's links once that has ended. */
  async function closedLater(capability, submitAwaited) {
    const own = await scene();
    await configure(own, { capability: "scarce", concurrency: 1 }, { capability: "cached", cache: "1m" });
    const { handler, waitFor } = waiter(own.host);
    const end = gate();
    await own.serve({ [capability]: handler, slow: () => end.opened, work: () => "done" });
    const [waiting, slow] = [
      await own.caller.submit(capability),
      await own.caller.submit("slow", 0, { orderingKey: "k" }),
    ];
    await untilState(waiting, "running");
    const awaited = await submitAwaited(own.caller, { waiting, slow });
    waitFor(awaited);
    await untilState(waiting, "suspended");
    await untilWaitsAreTold(own);
    expect(await awaited.get()).toMatchObject({ state: "waiting" });
    end.open();
    expect(await waiting.result()).toBe("met DEADLOCK");
    return linksOf(await failureOf(awaited.result()));
  }

  test("a task that joins a limit's queue", async () => {
    const links = await closedLater("scarce", (caller, { slow }) => caller.submit("scarce", 1, { dependsOn: [slow] }));
    expect(links).toEqual(["concurrency_limit", "wait"]);
  });

  test("a task that comes to share a run", async () => {
    const links = await closedLater("cached", (caller, { slow }) =>
      caller.submit("cached", null, { dependsOn: [slow] }),
    );
    expect(links).toEqual(["shared_run", "wait"]);
  });

  test("the passing of an ordering key", async () => {
    const links = await closedLater("wait", async (caller, { waiting }) => {
      await caller.submit("work", 1, { orderingKey: "k", dependsOn: [waiting] });
      return caller.submit("work", 2, { orderingKey: "k" });
    });
    expect(links).toEqual(["order", "dependency", "wait"]);
  });

  test("the ending of the last task that could have woken a handler", async () => {
    const own = await scene();
    await configure(own, { capability: "skill", concurrency: 1 });
    const end = gate();
    const skill = (_, task) => Promise.all([task.call("skill"), task.call("slow")]);
    await own.serve({ skill, slow: () => end.opened }, { onError() {} });
    const parent = await own.caller.submit("skill", 1);
    await untilState(parent, "suspended");
    await untilWaitsAreTold(own);
    expect((await own.caller.why(parent.id)).deadlock).toBeUndefined();
    end.open();
    expect((await failureOf(parent.result())).cause.reason).toBe("DEADLOCK");
  });
});

describe("a cycle with a way out loses nothing:", () => {
  test("another holder of the limit is at work", async () => {
    const own = await scene();
    await configure(own, { capability: "skill", concurrency: 2 });
    await own.serve({ skill: (depth, task) => (depth < 0 ? aborted(task.signal) : callsItself(depth, task)) });
    const busy = await own.caller.submit("skill", -1);
    await untilState(busy, "running");
    const parent = await own.caller.submit("skill", 1);
    await untilState(parent, "suspended");
    await untilWaitsAreTold(own);
    await busy.cancel();
    expect(await parent.result()).toBe("done");
  });

  test.for([
    { other: "another child", race: (task, end) => task.call("slow").then(() => end) },
    { other: "a step", race: (task, end) => task.step("think", () => end) },
  ])("the handler races the stuck task against $other", async ({ race }) => {
    const own = await scene();
    const [told, end] = [gate(), gate()];
    const racing = gate();
    async function racer(_, task) {
      const raced = Promise.race([own.host.task((await told.opened).id).result(), race(task, end.opened)]);
      racing.open();
      return raced;
    }
    await own.serve({ racer, slow: () => end.opened, work: () => "done" });
    const first = await own.caller.submit("racer");
    const second = await own.caller.submit("work", null, { dependsOn: [first] });
    told.open(second);
    await racing.opened;
    await untilWaitsAreTold(own);
    end.open("won");
    expect(await endingsOf([first, second])).toEqual(["won", "done"]);
  });
});

describe("in random teams", () => {
  const size = 6;
  const others = fc.uniqueArray(fc.nat(size - 1), { maxLength: 2 });
  const member = fc.record({
    key: fc.constantFrom(undefined, undefined, "j", "k"),
    scarce: fc.boolean(),
    needs: fc.oneof(fc.constant([]), others),
    waits: fc.oneof({ arbitrary: fc.constant([]), weight: 3 }, others),
  });
  const teams = fc.sample(fc.array(member, { minLength: size, maxLength: size }), { seed: 5, numRuns: 40 });

  /** The oracle: who can finish if places are no object. */
  function finishers(team) {
    const done = new Set();
    for (const _ of team) {
      for (const [at, { key, needs, waits }] of team.entries()) {
        const ahead = upTo(at).filter((other) => needs.includes(other) || (key && team[other].key === key));
        if ([...ahead, ...waits].every((other) => done.has(other))) done.add(at);
      }
    }
    return done;
  }

  test("every task ends, and only one that could not have finished gets DEADLOCK", async () => {
    const own = await scene();
    // Who gets a place first is a race, so only odd teams have a limit.
    const capabilityOf = (n, { scarce }) => (scarce && n % 2 ? `scarce${n}` : "work");
    const limited = teams.flatMap((_, n) => (n % 2 ? `scarce${n}` : []));
    await configure(own, ...limited.map((capability) => ({ capability, concurrency: 1 })));
    const submitted = gate();
    async function work({ n, at }) {
      const handles = (await submitted.opened)[n];
      await Promise.allSettled(teams[n][at].waits.map((other) => handles[other].result()));
    }
    const capabilities = Object.fromEntries(["work", ...limited].map((name) => [name, work]));
    await serveOnBoth(own, capabilities, { concurrency: 100 });
    async function submitTeam(team, n) {
      const handles = [];
      for (const [at, one] of team.entries()) {
        const dependsOn = one.needs.flatMap((other) => handles[other] ?? []);
        const orderingKey = one.key && `${one.key}${n}`;
        handles.push(await own.caller.submit(capabilityOf(n, one), { n, at }, { dependsOn, orderingKey }));
      }
      return handles;
    }
    submitted.open(await Promise.all(teams.map(submitTeam)));

    const seen = new Set();
    for (const [n, handles] of (await submitted.opened).entries()) {
      const errors = (await Promise.allSettled(handles.map((one) => one.result()))).map(({ reason }) => reason);
      const links = errors.map((error) => (error?.reason === "DEADLOCK" ? linksOf(error) : []));
      const able = finishers(teams[n]);
      const overPlaces = links.flat().includes("concurrency_limit");
      for (const at of able) {
        if (!overPlaces) expect(errors[at], `team ${n}`).toBeUndefined();
        else if (links[at].length > 0) expect(links[at], `team ${n}`).toContain("concurrency_limit");
      }
      expect(links.flat().length > 0, `team ${n}`).toBe(overPlaces || able.size < size);
      if (!errors.some(Boolean)) seen.add("none");
      for (const link of links.flat()) seen.add(link);
    }
    expect([...seen]).toEqual(expect.arrayContaining(["none", "wait", "dependency", "order"]));
  });
});

/** A wait is followed by a look from its task and then one through the limit, and either would break a cycle that it met. */
async function untilWaitsAreLookedInto({ namespace }, handles) {
  const query = { records: handles.map(({ id }) => keys.task(id)), ranges: [{ index: keys.timers, limit: 100 }] };
  const outstanding = async () => {
    const { records, ranges } = await opened.store.read(namespace, query);
    const untold = records.filter(({ value }) => !parseRecord("any", value).awaiting);
    return [...untold, ...ranges[0].filter(({ member }) => /^(deadlock|places):/.test(member))];
  };
  await expect.poll(outstanding).toEqual([]);
}

/** Two parents wait for children that need the third place, which is then done away with. */
async function lowerLimitOnParents(own) {
  await configure(own, { capability: "skill", concurrency: 3 });
  const both = gate();
  const skill = (depth, task) => (depth < 0 ? aborted(task.signal) : both.opened.then(() => callsItself(depth, task)));
  await own.serve({ skill }, { onError() {} });
  const [busy, ...parents] = await own.caller.submitMany([-1, 1, 1].map((input) => ({ capability: "skill", input })));
  for (const handle of [busy, ...parents]) await untilState(handle, "running");
  both.open();
  await untilWaitsAreLookedInto(own, parents);
  await configure(own, { capability: "skill", concurrency: 2 });
  await busy.cancel();
  return parents;
}

describe("a cycle that a lowered limit closes", () => {
  test("is shown by reach why, until the advice is taken", async () => {
    const own = await scene();
    const parents = await lowerLimitOnParents(own);
    const { deadlock, steps, ...conclusion } = await own.caller.why((await own.caller.submit("skill", 0)).id);
    expect(conclusion).toMatchObject({
      message: expect.stringContaining("deadlock"),
      nextStep: expect.stringContaining('raise the concurrency in the policy of "skill"'),
    });
    expect(deadlock).toHaveLength(2);
    expect(steps.map(({ id }) => id)).toEqual(expect.arrayContaining(deadlock));
    await configure(own, { capability: "skill", concurrency: 3 });
    expect(await endingsOf(parents)).toEqual(["done", "done"]);
  });

  describe("in the reconciler's round", () => {
    const patrolled = useTwoRouters({ parkAfterMs: hour, reconcileMs: 200 });

    test("is broken", async () => {
      const parents = await lowerLimitOnParents(await patrolled());
      expect((await endingsOf(parents)).sort()).toEqual(["HANDLER_FAILED", "done"]);
    });
  });
});

test("reach why names the cycle and the remedy, for the victim and for the parent that failed with it", async () => {
  const own = await scene();
  await configure(own, { capability: "skill", concurrency: 1 });
  await own.serve({ skill: callsItself }, { onError() {} });
  const parent = await own.caller.submit("skill", 1);
  const { taskId: victim } = (await failureOf(parent.result())).cause;
  const env = { REACH_URL: own.mesh.urls[0], REACH_NAMESPACE: own.namespace };
  const { stdout } = await runReach(["why", parent.id], { env });
  expect(stdout).toContain(
    `deadlock: task ${victim} ("skill") needs a place under its policy's concurrency of 1, held by task ${parent.id} ` +
      `("skill"), which waits for task ${victim}, which is failed so that the rest can go on; raise the concurrency`,
  );
  for (const id of [victim, parent.id]) {
    expect(await own.caller.why(id)).toMatchObject({
      deadlock: [victim, parent.id],
      nextStep: expect.stringContaining("take a link out of the cycle"),
    });
  }
});
