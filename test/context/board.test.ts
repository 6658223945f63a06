import { describe, expect, test } from "vitest";
import { runReach, spawnReach } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";
import { aborted, failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();

async function take(changes, count) {
  const taken = [];
  while (taken.length < count) taken.push((await changes.next()).value);
  return taken;
}

describe("a board", () => {
  test("compare-and-set loses no update among writers on two routers, and a watch sees each once", async () => {
    const { caller, host } = await setUp();
    const seen = take(host.board("计划").watch({ after: 0 }), 24);
    let conflicts = 0;
    async function increment(board) {
      for (;;) {
        const { value = 0, version } = await board.get("count");
        try {
          return await board.set("count", value + 1, { ifVersion: version });
        } catch (error) {
          if (error.reason !== "VERSION_CONFLICT") throw error;
          conflicts++;
        }
      }
    }
    const writers = Array.from({ length: 6 }, async (_, n) => {
      for (let round = 0; round < 4; round++) await increment((n % 2 ? caller : host).board("计划"));
    });
    await Promise.all(writers);

    const counts = Array.from({ length: 24 }, (_, n) => ({ value: n + 1, version: n + 1, revision: n + 1 }));
    expect(conflicts).toBeGreaterThan(0);
    expect(await seen).toMatchObject(counts);
    expect(await caller.board("计划").history("count")).toMatchObject(counts.toReversed());
    expect(await caller.board("计划").history("count", { before: 9, limit: 2 })).toMatchObject([counts[7], counts[6]]);
  });

  test("a watch gives the current values, then goes on through the loss of its router and of the hub", async () => {
    const { mesh, caller, host } = await setUp();
    const board = host.board("p");
    for (const key of ["a", "gone", "b", "a"]) await board.set(key, key);
    await board.delete("gone");
    const stop = new AbortController();
    const changes = caller.board("p").watch({ signal: stop.signal });
    expect(await take(changes, 2)).toMatchObject([
      { key: "b", revision: 3 },
      { key: "a", version: 2 },
    ]);
    const rest = take(changes, 3);
    await board.set("c", null);
    await mesh.stopRouter(0);
    await board.delete("a");
    await mesh.stopHub();
    await Promise.all([mesh.startHub(), mesh.startRouter(0)]);
    await expect.poll(() => board.list()).toHaveLength(2);
    await board.set("a", 1, { ifVersion: 0 });
    expect(await rest).toMatchObject([
      { key: "c", value: null, deleted: false, revision: 6 },
      { key: "a", value: undefined, deleted: true, revision: 7 },
      { key: "a", value: 1, version: 4, revision: 8 },
    ]);
    stop.abort();
    expect((await failureOf(changes.next())).reason).toBe("CANCELED");
  });

  test("a set whose reply is lost applies once, and succeeds", async ({ onTestFinished }) => {
    const { mesh, host, join } = await setUp();
    const proxy = await startProxy(mesh.urls[0]);
    onTestFinished(() => proxy.close());
    const board = (await join({ url: [proxy.url, mesh.urls[1]] })).board("p");
    await board.get("k");
    void proxy.loseRepliesFrom(/"once"/);
    const written = board.set("k", "once", { ifVersion: 0 });
    await take(host.board("p").watch(), 1);
    await proxy.close();
    expect(await written).toMatchObject({ value: "once", version: 1 });
    expect(await board.history("k")).toEqual([await written]);
  });

  test("a handler sets as its task, and no longer once its attempt is over", async () => {
    const { caller, host, serve } = await setUp();
    const [first, late] = [gate(), gate()];
    await serve({
      async plan(_input, task) {
        await host.board("p").set("k", task.traceId);
        first.open();
        await aborted(task.signal);
        late.open(await failureOf(host.board("p").set("k", "late")));
      },
    });
    const task = await caller.submit("plan", null);
    await first.opened;
    await task.cancel();
    expect(await late.opened).toMatchObject({ reason: "CANCELED" });
    const found = await caller.board("p").get("k");
    expect(found).toMatchObject({ version: 1, author: "worker", taskId: task.id, traceId: found.value });
  });

  test("a board larger than a message is listed whole, and bad input names its cause", async () => {
    const board = (await setUp()).caller.board("p");
    const keys = [..."abcdefghij"];
    await Promise.all(keys.map((key) => board.set(key, key.repeat(500_000))));
    expect((await board.list()).map(({ key, value }) => value === key.repeat(500_000) && key)).toEqual(keys);
    await expect(board.set("a", undefined)).rejects.toThrow("use delete");
    await expect(board.set("a", 1, { version: 1 })).rejects.toThrow('the nearest is "ifVersion"');
    await expect(board.set("a", "x".repeat(600_000))).rejects.toMatchObject({
      reason: "TOO_LARGE",
      message: expect.stringContaining("write it to a context entry"),
    });
  });

  test("reach board keeps JSON byte for byte", async () => {
    const { mesh, namespace } = await setUp();
    const env = { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace };
    const reach = (...args) => runReach(["board", ...args], { env });
    const exact = '{"id": 18446744073709551617, "ratio": 1.0}';
    const watch = spawnReach(["board", "watch", "发布", "--after", "0"], { env });
    expect(await reach("set", "发布", "a b", exact, "--if-version", "0")).toMatchObject({ code: 0, stdout: "1\n" });
    const [got, stale, absent, listed] = await Promise.all([
      reach("get", "发布", "a b"),
      reach("set", "发布", "a b", "2", "--if-version", "0"),
      reach("get", "发布", "other"),
      reach("list", "发布", "--json"),
    ]);
    expect(got.stdout).toBe(`${exact}\n`);
    expect(stale).toMatchObject({ code: 1, stderr: expect.stringMatching(/VERSION_CONFLICT.*at version 1/) });
    expect(absent).toMatchObject({ code: 1, stderr: expect.stringContaining("NOT_FOUND") });
    expect(listed.stdout).toContain(`"value":${exact},"version":1`);
    await reach("delete", "发布", "a b");
    expect((await reach("history", "发布", "a b")).stdout).toMatch(/\n2 .*\(deleted\)\n1 .*18446744073709551617/);
    await watch.waitFor(/deleted/);
    expect(watch.stdout()).toBe(`1  a b  v1  cli  ${exact}\n2  a b  v2  cli  (deleted)\n`);
  });
});
