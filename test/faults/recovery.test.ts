// Outages and stalls of the mesh itself, which must cost a healthy agent nothing.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { bareClient, cardOf } from "../support/bare-stubs.ts";
import { attemptOutcomes } from "../support/fault-scenes.ts";
import { spawnProcess } from "../support/processes.ts";
import { gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const reconnectGraceMs = 200;
const acceptTimeoutMs = 200;
const setUp = useTwoRouters({ reconnectGraceMs, acceptTimeoutMs, heartbeatMs: 250 });

test("a restart of every router, for longer than the grace, loses no running attempt", async () => {
  const { mesh, caller, serve } = await setUp();
  const finish = gate();
  await serve({ work: () => finish.opened }, { onError() {} });
  const handle = await caller.submit("work", null, { maxAttempts: 1 });
  await untilState(handle, "running");

  await Promise.all([0, 1].map(mesh.stopRouter));
  await sleep(5 * reconnectGraceMs);
  await Promise.all([0, 1].map(mesh.startRouter));
  finish.open();
  await handle.result();
  expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
});

test("a card that is replaced while the registry is down takes effect when it is back", async () => {
  const { mesh, caller, serve } = await setUp();
  onTestFinished(() => mesh.startRegistry());
  const agent = await serve({ old: () => "old" }, { onError() {} });
  await mesh.stopRegistry();
  const updated = agent.update({ capabilities: { added: () => "added" } });
  await expect.poll(() => agent.healthy).toBe(false);
  await mesh.startRegistry();
  await updated;
  // The caller's router dials the registry again in its own time, and until then goes by the roster that it has.
  await expect.poll(() => caller.capabilities("added")).toHaveLength(1);
  expect(await caller.call("added")).toBe("added");
});

describe("an assignment that waits behind a blocked event loop", () => {
  test("is not taken back on the answer to an earlier heartbeat", async () => {
    const { mesh, namespace, caller } = await setUp();
    const agent = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("slow", "work"));
    agent.answerHeartbeats(false);
    const heartbeats = () => agent.all("heartbeat").filter(Boolean).length;
    const answered = heartbeats();
    await expect.poll(heartbeats).toBeGreaterThan(answered);
    const handle = await caller.submit("work");
    const assignment = await agent.assignmentOf(handle.id);
    await sleep(3 * acceptTimeoutMs);

    agent.send({ heartbeat: true });
    agent.answer(assignment, "1");
    await handle.result();
    expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
  });

  test("runs once in the SDK", async () => {
    const { mesh, namespace, caller } = await setUp();
    const program = `
      import { writeSync } from "node:fs";
      import { setTimeout } from "node:timers/promises";
      import { connect } from "agent-reach";
      function block(ms) {
        writeSync(1, "blocking\\n");
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
      }
      await (await connect()).serve({ name: "blocker", capabilities: { block, pay: () => setTimeout(50) } });
      console.log("ready");`;
    const env = { REACH_URL: mesh.urls[1], REACH_NAMESPACE: namespace };
    const agent = spawnProcess(process.execPath, ["--input-type=module", "-e", program], { env });
    await agent.waitFor(/^ready/m);
    const blocking = await caller.submit("block", 6 * acceptTimeoutMs);
    await agent.waitFor(/^blocking/m);
    const paying = await caller.submit("pay");
    for (const handle of [blocking, paying]) {
      await handle.result();
      expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
    }
  });
});

test("with one router dead and the hub down, the error names the hub", async () => {
  const { mesh, join } = await setUp();
  onTestFinished(() => Promise.all([mesh.startHub(), mesh.startRouter(0)]));
  await Promise.all([mesh.stopHub(), mesh.stopRouter(0)]);
  const orders = [mesh.urls, mesh.urls.toReversed()];
  for (const client of await Promise.all(orders.map((url) => join({ url })))) {
    await expect(client.context.write({ content: 1 })).rejects.toThrow("the context hub");
  }
});
