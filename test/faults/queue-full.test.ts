import { describe, expect, onTestFinished, test } from "vitest";
import { resultsOf, untilArchived, upTo } from "../support/fault-scenes.ts";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ maxQueuedTasks: 50, maxQueues: 3, maxUnarchivedTasks: 60 });

const queueFull = (message: RegExp) => ({
  reason: "QUEUE_FULL",
  retryable: true,
  message: expect.stringMatching(message),
});

describe("QUEUE_FULL refuses new work alone, until there is room, at the limit of", () => {
  const echo = (input) => input;
  const echoes = (count) => upTo(count).map((input) => ({ capability: "echo", input }));

  test("a capability's unfinished tasks, which replicas cannot pass together", async () => {
    const { caller, host, serve } = await setUp();
    await serve({ echo, other: echo });
    const both = await Promise.all([caller, host].map((client) => client.submitMany(echoes(40), { agent: "later" })));
    const refused = both.flat().filter((answer) => answer instanceof Error);
    expect(refused).toMatchObject(Array(30).fill(queueFull(/"echo".*50 unfinished/)));
    expect(await caller.call("other", 1)).toBe(1);

    await serve({ echo }, { name: "later" });
    expect(await resultsOf(both.flat().filter((answer) => !refused.includes(answer)))).toHaveLength(50);
    expect(await caller.call("echo", 1)).toBe(1);
  });

  test("a capability's distinct selectors", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo });
    const submit = (tag) => caller.submit("echo", tag, { agentTags: [tag] });
    const handles = await Promise.all(["a", "b", "c"].map(submit));
    expect(await failureOf(submit("d"))).toMatchObject(queueFull(/"echo".*3 distinct selectors/));
    expect(await caller.call("echo", "no selector")).toBe("no selector");
    // A selector that has its queue already adds none.
    handles.push(await submit("a"));

    await serve({ echo }, { name: "tagged", tags: ["a", "b", "c", "d"] });
    expect(await resultsOf(handles)).toEqual(["a", "b", "c", "a"]);
    expect(await (await submit("d")).result()).toBe("d");
  });

  test("final tasks that await the hub", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    await serve({ echo });
    const accepted = await caller.submit("echo", "accepted", { agent: "later" });
    await mesh.stopHub();
    onTestFinished(() => mesh.startHub());
    const handles = [];
    for (const _ of upTo(2)) {
      handles.push(...(await caller.submitMany(echoes(30))));
      await resultsOf(handles);
    }
    const tryCall = () => caller.call("echo", { ok: true }).catch((error) => error);
    await expect.poll(tryCall, { interval: 100 }).toMatchObject(queueFull(/context hub.*60/));
    await serve({ echo }, { name: "later" });
    expect(await accepted.result()).toBe("accepted");

    await mesh.startHub();
    await expect.poll(tryCall, { interval: 100 }).toEqual({ ok: true });
    await untilArchived(mesh, namespace, [accepted.id, ...handles.map(({ id }) => id)]);
  });
});
