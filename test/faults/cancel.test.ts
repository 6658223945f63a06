import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { attemptOutcomes, proxyTo, untilArchived, upTo } from "../support/fault-scenes.ts";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ reconnectGraceMs: 600_000 });

/** How a task ended, as its caller is told. */
const endingOf = (handle) =>
  handle.result().then(
    (output) => ({ state: "succeeded", output }),
    ({ reason }) => ({ state: reason.toLowerCase(), output: undefined }),
  );

test("500 races of cancel and completion each give one final state, on which everyone agrees for good", async () => {
  const { mesh, namespace, caller, host, serve } = await setUp();
  const races = upTo(500).map(() => ({ started: gate(), finish: gate(), runs: 0, id: "", ending: undefined }));
  async function race(n) {
    races[n].runs++;
    races[n].started.open();
    await races[n].finish.opened;
    return n;
  }
  await serve({ race }, { concurrency: 50 });

  // Each loser gets more of a start in its lane's next race, which keeps the finish close on any machine.
  async function runLane(lane: number) {
    let cancelsLeadMs = 0;
    for (let n = lane; n < races.length; n += 10) {
      const [near, far] = lane % 2 ? [caller, host] : [host, caller];
      const handle = await near.submit("race", n);
      const [told, events] = [endingOf(handle), collect(far.task(handle.id).watch())];
      await races[n].started.opened;
      const [replies] = await Promise.all([
        sleep(Math.max(0, -cancelsLeadMs)).then(() => Promise.all([handle.cancel(), far.task(handle.id).cancel()])),
        sleep(Math.max(0, cancelsLeadMs)).then(races[n].finish.open),
      ]);
      const [state] = replies;
      const ending = { state, output: state === "succeeded" ? n : undefined };
      expect(replies).toEqual([state, state]);
      expect(await told).toEqual(ending);
      expect(await handle.get()).toMatchObject({ ...ending, attempts: [{ outcome: state }] });
      expect((await events).map(({ data }) => data.state)).toEqual(["queued", "running", state]);
      Object.assign(races[n], { id: handle.id, ending });
      cancelsLeadMs += (state === "succeeded" ? 1 : -1) * (2 + Math.abs(cancelsLeadMs) / 4);
    }
  }
  await Promise.all(upTo(10).map(runLane));

  expect(new Set(races.map(({ ending }) => ending.state))).toEqual(new Set(["succeeded", "canceled"]));
  expect(races.filter(({ runs }) => runs !== 1)).toEqual([]);
  const ids = races.map(({ id }) => id);
  await untilArchived(mesh, namespace, ids);
  expect(await Promise.all(ids.map((id) => endingOf(caller.task(id))))).toEqual(races.map(({ ending }) => ending));
});

test("a task canceled at any stage ends at once, and is not started again though everything restarts", async () => {
  const { mesh, caller, host, join, serve } = await setUp();
  const waitMs = 3000;
  const [starts, canceled, signals] = [[], [], {}];
  const stopIgnoring = gate();
  async function job(stage, { signal }) {
    starts.push(stage);
    signals[stage] = signal;
    if (stage === "control") return "ran";
    if (stage !== "backoff") await stopIgnoring.opened;
    if (stage === "offline") return "done regardless";
    throw new Error("worth a retry");
  }
  async function cancelWhen(handle, reason: string) {
    await expect.poll(async () => (await handle.get()).waitingFor?.reason).toBe(reason);
    const told = failureOf(handle.result());
    expect(await host.task(handle.id).cancel("not needed")).toBe("canceled");
    expect(await told).toMatchObject({ reason: "CANCELED", message: expect.stringContaining("not needed") });
    canceled.push(handle);
  }

  const first = await serve({ job }, { concurrency: 1 });
  await cancelWhen(await caller.submit("job", "delayed", { delayMs: waitMs }), "delay");
  await cancelWhen(await caller.submit("job", "backoff", { backoffMs: waitMs }), "backoff");
  const control = await caller.submit("job", "control", { delayMs: waitMs, agent: "restarted" });

  const running = await caller.submit("job", "running");
  await untilState(running, "running");
  await cancelWhen(await caller.submit("job", "queued"), "slot");
  await cancelWhen(running, "handler");
  expect((await aborted(signals.running)).reason).toBe("CANCELED");
  await cancelWhen(await caller.submit("job", "no agent", { agent: "restarted" }), "agent");

  const proxy = await proxyTo(mesh.urls[1]);
  await (await join({ url: proxy.url })).serve({ name: "remote", capabilities: { job }, onError() {} });
  const offline = await caller.submit("job", "offline", { agent: "remote" });
  await untilState(offline, "running");
  proxy.freeze();
  await cancelWhen(offline, "handler");
  expect(signals.offline.aborted).toBe(false);
  stopIgnoring.open();

  await first.close();
  await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
  await Promise.all([mesh.stopRegistry(), mesh.stopHub()]);
  proxy.cut();
  proxy.thaw();
  await Promise.all([mesh.startRegistry(), mesh.startHub()]);
  await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
  await serve({ job }, { name: "restarted", concurrency: 1 });
  await serve({ job }, { concurrency: 1 });

  // By now the delay and the backoff are over, and each queue has been served past where its canceled task stood.
  expect(await control.result()).toBe("ran");
  for (const selector of [{}, { agent: "remote" }]) {
    expect(await caller.call("job", "control", selector)).toBe("ran");
  }
  expect(starts.filter((stage) => stage !== "control")).toEqual(["backoff", "running", "offline"]);
  for (const handle of canceled) expect((await handle.get()).state).toBe("canceled");
  expect(await Promise.all(canceled.map(attemptOutcomes))).toEqual([
    [],
    ["failed"],
    [],
    ["canceled"],
    [],
    ["canceled"],
  ]);
});

test("canceling a parent ends its 1,000 descendants, whether suspended, running or queued", async () => {
  const { caller, serve } = await setUp();
  const [descendants, signals] = [[], []];
  const fanOut = (capability: string, count: number) => async (_input, task) => {
    signals.push(task.signal);
    const children = await Promise.all(upTo(count).map((n) => task.submit(capability, n)));
    descendants.push(...children.map(({ id }) => id));
    await Promise.all(children.map((child) => child.result()));
  };
  // More children than one page of settling holds.
  await serve({ root: fanOut("branch", 334), branch: fanOut("leaf", 2) }, { concurrency: 100 });
  const leaf = (input, { signal }) => (input === "unrelated" ? input : signals.push(signal) && aborted(signal));
  await caller.serve({ name: "leaves", concurrency: 300, capabilities: { leaf } });

  const root = await caller.submit("root");
  await expect.poll(() => [descendants.length, signals.length]).toEqual([1002, 1 + 334 + 300]);
  const unrelated = await caller.submit("leaf", "unrelated");
  expect(await root.cancel()).toBe("canceled");

  const endings = await Promise.all(descendants.map((id) => endingOf(caller.task(id))));
  expect(endings.filter(({ state }) => state !== "canceled")).toEqual([]);
  expect(await unrelated.result()).toBe("unrelated");
  await expect.poll(() => signals.filter((signal) => !signal.aborted).length).toBe(0);
  const unfinished = ["waiting", "queued", "assigned", "running", "suspended"];
  expect((await caller.tasks({ state: unfinished })).tasks).toEqual([]);
});
