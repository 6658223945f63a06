import { PermanentError } from "agent-reach";
import { describe, test } from "vitest";
import { startOwnCluster } from "../support/own-mesh.ts";

describe.concurrent("Operations", () => {
  test("dead letters that come while NATS is down are each counted by one alert, though their router is killed", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { env: { REACH_ALERT_QUIET_MS: "1000" } });
    const [listener, client] = await Promise.all(cluster.urls.map((url) => cluster.join([url])));
    const work = () => Promise.reject(new PermanentError("broken"));
    await client.serve({ name: "worker", capabilities: { work }, onError() {} });
    const counts = [];
    await listener.subscribe("reach.alert.dead_letters", ({ data }) => void counts.push(data.count));
    await cluster.nats.kill();
    for (let n = 0; n < 5; n++) await expect(client.call("work")).rejects.toThrow("broken");
    expect((await listener.deadLetters.list()).total).toBe(5);
    await cluster.routers[1].stop("SIGKILL");
    await cluster.nats.restart();
    await expect.poll(() => counts.reduce((sum, count) => sum + count, 0), { timeout: 120_000 }).toBe(5);
  });

  test("while NATS is down, a pause and a resume still reach the other router, and a drain does once it is back", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t);
    const [operator, client] = await Promise.all(cluster.urls.map((url) => cluster.join([url])));
    const agent = await client.serve({ name: "worker", capabilities: { work: () => "done", other() {} } });
    await cluster.nats.kill();
    await operator.pause({ capability: "work" });
    const held = await client.submit("work");
    await client.call("other");
    expect(await held.get()).toMatchObject({ state: "queued", attempts: [] });
    await operator.resume({ capability: "work" });
    expect(await held.result()).toBe("done");

    await expect(operator.drain(agent.id)).rejects.toThrow("could not be told to leave");
    const drained = operator.drain(agent.id, { wait: true });
    await cluster.nats.restart();
    expect([(await drained).status, await agent.closed]).toEqual(["gone", "drained"]);
  });
});
