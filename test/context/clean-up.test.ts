import { createHash, randomUUID } from "node:crypto";
import { BlobService } from "@agent-reach/protocol/blob";
import { ContextService, Retention } from "@agent-reach/protocol/context";
import { HistoryService } from "@agent-reach/protocol/history";
import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { configure, makeKnown } from "../support/flow-scenes.ts";
import { runReach } from "../support/processes.ts";
import { collect, failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ cleanUpMs: 20, transientRetentionMs: 1, partialResultRetentionMs: 1, blobGraceMs: 2000 });
const eventually = (look) => expect.poll(look, { timeout: 20_000 });
const ifFound = (read) =>
  read.then(
    () => true,
    (error) => (error.reason === "NOT_FOUND" ? false : Promise.reject(error)),
  );

async function open() {
  const scene = await setUp();
  const { mesh, namespace, caller } = scene;
  const options = { principal: { namespace, identity: "tester" } };
  const has = (id) => ifFound(caller.context.get(id));
  return {
    ...scene,
    has,
    hub: (method, request) => mesh.hub.unary(method, request, options),
    /** An entry that is due from the moment that the project "p" is closed. */
    bound: async (entry = {}) => (await caller.context.write({ project: "p", retention: "project", ...entry })).id,
    archived: (id) =>
      eventually(async () => {
        const frames = await collect(mesh.hub.stream(HistoryService.method.readTasks, { ids: [id] }, options));
        return frames.flatMap(({ tasks }) => tasks);
      }).toHaveLength(1),
    /** Resolves once clean-up has been through all that was due. */
    async cleanedUp() {
      const { id } = await caller.context.write({ retention: "transient" });
      await eventually(() => has(id)).toBe(false);
    },
  };
}

describe("entries", () => {
  test("expired ones go from a namespace that no router works in, unless a kept one is built on them", async () => {
    const entries = [
      { id: "source", retention: Retention.TRANSIENT },
      { id: "fact", parentIds: ["source"] },
      { id: "draft", type: "partial_result", parentIds: ["fact"] },
      { id: "aside", retention: Retention.TRANSIENT, parentIds: ["draft"] },
    ];
    const { mesh } = await setUp();
    const options = { principal: { namespace: randomUUID(), identity: "tester" } };
    await mesh.hub.unary(ContextService.method.writeEntries, { entries }, options);
    const has = ({ id }) => ifFound(mesh.hub.unary(ContextService.method.getEntry, { id }, options));
    await eventually(() => Promise.all(entries.map(has))).toEqual([true, true, false, false]);
  });

  test("a task keeps its chain while it is queued, and what its handler wrote while it runs", async () => {
    const { caller, host, serve, bound, has, cleanedUp } = await open();
    await makeKnown({ serve }, "work");
    const root = await bound();
    const [carried, unused] = [await bound({ parents: [root] }), await bound({ parents: [root] })];
    const handle = await caller.submit("work", null, { context: carried });
    await caller.closeProject("p");
    await eventually(() => has(unused)).toBe(false);

    const [wrote, resume] = [gate<string>(), gate()];
    await serve({
      async work(_input, task) {
        wrote.open((await host.context.write({ retention: "transient" })).id);
        await resume.opened;
        return task.call("read");
      },
      read: async (_input, task) => (await host.context.chain(task.context.id)).map(({ id }) => id),
    });
    const written = await wrote.opened;
    await cleanedUp();
    resume.open();
    expect(await handle.result()).toEqual([root, carried, written]);
    await eventually(() => Promise.all([root, carried, written].map(has))).toEqual([false, false, false]);
  });

  test("what a grandchild wrote stays until the handler that awaited it has built on it", async () => {
    const { caller, host, serve, archived, cleanedUp } = await open();
    const [heard, resume] = [gate<{ id: string; taskId: string }>(), gate()];
    await serve({
      note: () => host.context.write({ retention: "transient" }),
      relay: (_input, task) => task.call("note"),
      async lead(_input, task) {
        heard.open(await task.call("relay"));
        await resume.opened;
        return (await host.context.write({})).parents;
      },
    });
    const parents = caller.call("lead");
    const note = await heard.opened;
    await archived(note.taskId);
    // One that was in use is looked at again only after some rounds.
    for (let round = 0; round < 8; round++) await cleanedUp();
    resume.open();
    expect(await parents).toEqual([note.id]);
  });

  test("a dead letter keeps its entry until it is replayed or dropped", async () => {
    const { caller, serve, bound, has, archived, cleanedUp } = await open();
    let mended = false;
    await serve({ work: (_input, task) => (mended ? task.context.id : Promise.reject(new PermanentError("no"))) });
    const entries = [await bound(), await bound()];
    const [replayed, dropped] = await Promise.all(entries.map((context) => caller.submit("work", null, { context })));
    await Promise.all([archived(replayed.id), archived(dropped.id)]);
    await caller.closeProject("p");
    await cleanedUp();
    expect(await Promise.all(entries.map(has))).toEqual([true, true]);

    mended = true;
    expect(await (await caller.deadLetters.replay(replayed.id)).result()).toBe(entries[0]);
    await caller.deadLetters.drop(dropped.id);
    await eventually(() => Promise.all(entries.map(has))).toEqual([false, false]);
  });

  test("a cached result keeps the entries that it may name, for as long as it is cached", async () => {
    const scene = await open();
    const { caller, host, serve, has, archived, cleanedUp } = scene;
    await configure(scene, { capability: "long", cache: "1h" }, { capability: "short", cache: "200ms" });
    const write = async () => (await host.context.write({ retention: "transient" })).id;
    await serve({ long: write, short: write });
    const handles = [await caller.submit("long"), await caller.submit("short")];
    const [long, short] = await Promise.all(handles.map((handle) => handle.result()));
    await archived(handles[0].id);
    await eventually(() => has(short)).toBe(false);
    await cleanedUp();
    expect([await caller.call("long"), await has(long)]).toEqual([long, true]);
  });
});

test("a blob stays for a task, its history or an entry, and goes with the last of them", async () => {
  const { caller, serve, hub, archived } = await open();
  const [queued, erased, given] = ["q", "e", "g"].map((letter) => letter.repeat(600_000));
  const has = (value) => {
    const blobId = createHash("sha256").update(JSON.stringify(value)).digest("hex");
    return ifFound(hub(BlobService.method.readChunk, { blobId }));
  };
  const eraseAndOutlive = async () => {
    const { id } = await caller.context.write({ content: erased });
    expect(await has(erased)).toBe(true);
    await caller.context.erase(id);
    await eventually(() => has(erased)).toBe(false);
  };
  await makeKnown({ serve }, "work");
  const handle = await caller.submit("work", queued);
  await eraseAndOutlive();

  // A child stays out of history for as long as its parent runs.
  const [called, resume] = [gate(), gate()];
  await serve({
    give: () => given,
    async work(input, task) {
      await task.call("give");
      called.open();
      await resume.opened;
      return input.length;
    },
  });
  await called.opened;
  await eraseAndOutlive();
  resume.open();
  expect(await handle.result()).toBe(queued.length);
  await archived(handle.id);
  await eraseAndOutlive();
  expect([await has(queued), await has(given)]).toEqual([true, true]);
});

test("reach project lists, closes and reopens, and tells of a misspelt name", async () => {
  const { mesh, namespace, caller, bound, has } = await open();
  const run = (...args) =>
    runReach(["project", ...args], { env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace } });
  const project = "发布";
  const [going, { id: staying }] = [await bound({ project }), await caller.context.write({ project })];
  await caller.board(project).set("plan", 1);

  const [listed, misspelt] = await Promise.all([run("list"), run("close", "发部")]);
  expect(listed.stdout).toMatch(/^NAME +STATE +TRANSIENT +PROJECT +PERMANENT +BOARD\n发布 +open +0 +1 +1 +yes\n$/);
  expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringContaining('the nearest is "发布"') });
  expect((await run("close", project)).stdout).toMatch(/"发布" is closed. 1 entry will be removed.*Its board stays/);
  await eventually(() => has(going)).toBe(false);
  expect([await has(staying), (await caller.board(project).get("plan")).value]).toEqual([true, 1]);
  expect((await failureOf(bound({ project }))).reason).toBe("REJECTED");
  const entries = { transient: 0, project: 0, permanent: 1 };
  expect(await caller.projects()).toEqual([
    { name: project, entries, countsCapped: false, hasBoard: true, closedAt: expect.any(Date) },
  ]);

  expect(JSON.parse((await run("reopen", project, "--json")).stdout)).toEqual({
    name: project,
    entries,
    countsCapped: false,
    hasBoard: true,
  });
  expect(await has(await bound({ project }))).toBe(true);
});
