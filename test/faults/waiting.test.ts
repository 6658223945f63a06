import { setTimeout as sleep } from "node:timers/promises";
import { RouterService } from "@agent-reach/protocol/router";
import { describe, expect, onTestFinished, test } from "vitest";
import { bareClient } from "../support/bare-stubs.ts";
import { proxyTo, upTo } from "../support/fault-scenes.ts";
import { collect, failureOf, useTwoRouters } from "../support/two-routers.ts";

describe("across replicas", () => {
  const setUp = useTwoRouters({ reconnectGraceMs: 600_000 });

  test("no wait for any of 5,000 instant tasks hangs, wherever and whenever it begins", async () => {
    const { caller, host } = await setUp();
    const runs = Array(5000).fill(0);
    const capabilities = { negate: (n) => ++runs[n] && `-${n}` };
    await Promise.all([caller, host].map((client) => client.serve({ name: "worker", concurrency: 50, capabilities })));
    const ways = [
      (near, _far, n) => near.call("negate", n),
      async (near, _far, n) => (await near.submit("negate", n)).result(),
      async (near, far, n) => far.task((await near.submit("negate", n)).id).result(),
    ];

    // In lanes, so that the queue stays short and each wait races with its task's ending.
    const outputs = [];
    async function runLane(lane: number) {
      const [near, far] = lane % 2 ? [caller, host] : [host, caller];
      for (let n = lane; n < runs.length; n += 100) outputs[n] = await ways[n % 3](near, far, n);
    }
    await Promise.all(upTo(100).map(runLane));
    expect(outputs).toEqual(upTo(5000).map((n) => `-${n}`));
    expect(new Set(runs)).toEqual(new Set([1]));
  });

  test.each([
    ["caller", [0, 1], [1]],
    ["agent", [1], [0, 1]],
    ["caller and the agent", [0, 1], [0, 1]],
  ])("a stream has no gap or repeat when the router of the %s dies", async (_who, callersRouters, agentsRouters) => {
    const { mesh, join } = await setUp();
    onTestFinished(() => mesh.startRouter(0));
    const doomed = await proxyTo(mesh.urls[0]);
    const urls = [doomed.url, mesh.urls[1]];
    const [caller, host] = await Promise.all(
      [callersRouters, agentsRouters].map((routers) => join({ url: routers.map((index) => urls[index]) })),
    );
    let [emitted, last] = [0, Number.POSITIVE_INFINITY];
    async function count(_input, { emit, signal }) {
      for (; emitted < last && !signal.aborted; await sleep(1)) emit(emitted++);
      return emitted;
    }
    await host.serve({ name: "counter", capabilities: { count } });
    const events = [];
    const streamed = (async () => {
      for await (const event of caller.stream("count")) events.push(event);
    })();
    await expect.poll(() => events.length).toBeGreaterThan(50);

    // As in a crash, what is on its way is lost and nobody is told goodbye.
    doomed.freeze();
    const frozenAt = emitted;
    await expect.poll(() => emitted).toBeGreaterThan(frozenAt + 50);
    await Promise.all([mesh.stopRouter(0), doomed.close()]);
    last = emitted + 100;

    await streamed;
    expect(events.map(({ type, data }) => (type === "delta" ? data : (data.state ?? type)))).toEqual([
      "queued",
      "running",
      ...upTo(last),
      "succeeded",
    ]);
    expect(events.at(-1).data.output).toBe(last);
    expect(events.filter(({ seq }, i) => i > 0 && seq <= events[i - 1].seq)).toEqual([]);
  });
});

describe("past history's retention", () => {
  const setUp = useTwoRouters({ historyRetentionMs: 500, idRetentionMs: 200 });

  test("every way to wait on the id says that it is not found", async () => {
    const { mesh, namespace, caller, host, serve } = await setUp();
    await serve({ id: (_input, task) => task.id });
    const id = await caller.call("id");
    await expect
      .poll(() =>
        caller
          .task(id)
          .get()
          .catch(({ reason }) => reason),
      )
      .toBe("NOT_FOUND");

    const notFound = { reason: "NOT_FOUND", retryable: false, message: expect.stringMatching(`${id}.*expired`) };
    for (const handle of [caller.task(id), host.task(id)]) {
      expect(await failureOf(handle.result())).toMatchObject(notFound);
      expect(await failureOf(collect(handle.watch()))).toMatchObject(notFound);
      expect(await failureOf(handle.cancel())).toMatchObject(notFound);
    }
    const bare = bareClient(mesh.urls[0], { namespace });
    expect(await failureOf(bare.unary(RouterService.method.waitTask, { id }))).toMatchObject(notFound);
  });
});
