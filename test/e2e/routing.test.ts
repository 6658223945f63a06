import { expect, onTestFinished, test, vi } from "vitest";
import { Paces } from "../../services/router/src/dispatch/paces.ts";
import { Post } from "../../services/router/src/mail/post.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ noAgentMs: 1_500 });
const answering = (answer) => ({ who: () => answer });

test("agent, instance, agentTags and version each narrow who takes a task", async () => {
  const { caller, serve } = await scene();
  await serve(answering("old"), { name: "a", version: "1.4.0", tags: ["eu", "gpu"] });
  const middle = await serve(answering("middle"), { name: "a", version: "2.0.0", tags: ["eu"] });
  await caller.serve({ name: "乙", version: "3.0.0", tags: ["gpu"], capabilities: answering("new") });
  const who = (options) => caller.call("who", null, options);
  expect(await who({ agent: "乙" })).toBe("new");
  expect(await who({ instance: middle.id })).toBe("middle");
  expect(await who({ agentTags: ["gpu", "eu"] })).toBe("old");
  expect(await who({ version: "^1.2" })).toBe("old");
  expect(await who({ agent: "a", version: ">=2" })).toBe("middle");
});

test("a capability's own version counts, not its agent's", async () => {
  const { caller, serve } = await scene();
  await serve({ who: { version: "5.0.0", handler: () => "own" } }, { name: "a", version: "1.0.0" });
  await serve(answering("inherited"), { name: "b", version: "2.0.0" });
  expect(await caller.call("who", null, { version: "5" })).toBe("own");
  expect(await caller.call("who", null, { version: "2" })).toBe("inherited");
});

test("the newest version takes the work while it has a free slot, and an older one the rest", async () => {
  const { caller, serve } = await scene();
  const [started, finish] = [gate(), gate()];
  await serve(answering("old"), { version: "1.9.0" });
  const who = (hold) => (hold ? (started.open() ?? finish.opened) : "new");
  await serve({ who }, { version: "1.10.0", concurrency: 1 });
  expect(await caller.call("who", false)).toBe("new");
  const held = caller.call("who", true, { version: "1.10.0" });
  await started.opened;
  expect(await caller.call("who", false)).toBe("old");
  finish.open();
  await held;
});

test("among equal versions the least busy takes the work", async () => {
  const { caller, serve } = await scene();
  const finish = gate();
  const capabilities = (name) => ({ hold: () => finish.opened, who: () => name });
  await serve(capabilities("busy"), { name: "busy" });
  await serve(capabilities("idle"), { name: "idle" });
  const held = await caller.submitMany(Array(5).fill({ capability: "hold", agent: "busy" }));
  await Promise.all(held.map((handle) => untilState(handle, "running")));
  for (let call = 0; call < 5; call++) expect(await caller.call("who")).toBe("idle");
  finish.open();
});

test("an instance runs no more than its concurrency, and takes the rest in order", async () => {
  const { caller, serve } = await scene();
  const finish = gate();
  const started = [];
  await serve({ hold: (n) => started.push(n) && finish.opened }, { concurrency: 2 });
  const handles = [];
  for (let n = 0; n < 5; n++) handles.push(await caller.submit("hold", n));
  await Promise.all(handles.slice(0, 2).map((handle) => untilState(handle, "running")));
  expect(await handles[4].get()).toMatchObject({ state: "queued", waitingFor: { reason: "slot" } });
  expect(started).toEqual([0, 1]);
  finish.open();
  await Promise.all(handles.map((handle) => handle.result()));
  expect(started).toEqual([0, 1, 2, 3, 4]);
});

test("work is shared by instances on different routers", async () => {
  const { caller, serve } = await scene();
  const bothBusy = gate();
  const running = new Set();
  const meet = (name) => ({ meet: () => (running.add(name).size === 2 ? bothBusy.open() : bothBusy.opened) });
  await serve(meet("there"), { concurrency: 1 });
  await caller.serve({ name: "worker", concurrency: 1, capabilities: meet("here") });
  await Promise.all([caller.call("meet"), caller.call("meet")]);
  expect([...running].sort()).toEqual(["here", "there"]);
});

test("with no live match a call fails, and a submit waits for one and blocks nothing", async () => {
  const { caller, serve } = await scene();
  await serve(answering("present"), { name: "present" });
  const waiting = await caller.submit("who", null, { agent: "absent" });
  const failure = await failureOf(caller.call("who", null, { agent: "absent" }));
  expect(failure).toMatchObject({ reason: "NO_AGENT", retryable: true, message: expect.stringContaining("who") });
  expect(await caller.call("who")).toBe("present");
  expect(await waiting.get()).toMatchObject({ state: "queued", waitingFor: { reason: "agent" } });

  await serve(answering("arrived"), { name: "absent" });
  expect(await waiting.result()).toBe("arrived");
});

test("a call that waits for a slot does not fail for want of an agent", async () => {
  const { caller, serve } = await scene();
  const finish = gate();
  await serve({ hold: () => finish.opened }, { concurrency: 1 });
  const calls = Promise.all([caller.call("hold"), caller.call("hold")]);
  expect((await failureOf(caller.call("hold", null, { agent: "absent" }))).reason).toBe("NO_AGENT");
  finish.open("done");
  expect(await calls).toEqual(["done", "done"]);
});

test("namespaces do not see each other's capabilities", async () => {
  const { join, serve } = await scene();
  await serve(answering("ours"));
  const stranger = await join({ namespace: "别处" });
  expect((await failureOf(stranger.call("who"))).reason).toBe("UNKNOWN_CAPABILITY");
});

test("routers of a like pace keep their own tasks, and tell the others of those they have no slot for", async () => {
  // So that the test needs no particular speed.
  const spies = [
    vi.spyOn(Paces.prototype, "keeps").mockReturnValue("steadily"),
    vi.spyOn(Post.prototype, "wakeOthers"),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  const { caller, host } = await scene();
  const [clients, slots, release] = [[caller, host], 4, gate()];
  const instances = [];
  // The caller's comes last, so that its router has read of both.
  for (const side of [1, 0]) {
    const work = async (holds) => (holds && side === 0 ? release.opened : side);
    instances[side] = await clients[side].serve({ name: "worker", concurrency: slots, capabilities: { work } });
  }
  for (const [side, client] of clients.entries()) {
    expect(await client.call("work", null, { instance: instances[1 - side].id })).toBe(1 - side);
    const answers = [];
    while (answers.length < 10) answers.push(await client.call("work"));
    expect(answers).toEqual(Array(10).fill(side));
  }

  const holding = await caller.submitMany(Array(slots).fill({ capability: "work", input: true }));
  for (const handle of holding) await untilState(handle, "running");
  spies[1].mockClear();
  expect(await caller.call("work", true)).toBe(1);
  expect(spies[1]).toHaveBeenCalled();
  release.open();
});
