import { connect } from "agent-reach";
import { expect, test } from "vitest";
import { startNatsCluster } from "../../scripts/nats-cluster.mjs";
import { query, startPostgresPair } from "../../scripts/postgres-pair.mjs";
import { startService } from "../../scripts/reach-processes.mjs";
import { allOrNone, startRedis } from "../../scripts/servers.mjs";
import { emptyDatabase } from "../support/own-mesh.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";

test("a mesh goes on when its Postgres primary and its notices' leader die together", async (t) => {
  const pair = startPostgresPair({ synchronous: true, copyOf: await emptyDatabase() });
  const servers = await allOrNone([startRedis(), startNatsCluster(), pair]);
  t.onTestFinished(async () => void (await Promise.all(servers.map((server) => server.stop()))));
  const [redis, nats, postgres] = servers;
  const env = { REACH_REDIS_URL: redis.url, REACH_NATS_URL: nats.url, REACH_POSTGRES_URL: postgres.url };
  const service = await startService("all", { env });
  t.onTestFinished(async () => void (await service.stop("SIGKILL")));
  t.onTestFailed(() => console.error(service.output().slice(-3000)));
  const mesh = await connect({ url: service.url });
  t.onTestFinished(() => mesh.close({ timeoutMs: 0 }));
  const replication = async () =>
    (await mesh.doctor()).flatMap(({ check, subject, level }) =>
      check === "failover" && !subject.startsWith("Redis") ? `${subject.split(" ")[0]} ${level}` : [],
    );
  await expect.poll(async () => new Set(await replication())).toEqual(new Set(["NATS ok", "Postgres ok"]));

  await mesh.serve({ name: "worker", capabilities: { double: doubler().double } });
  const heard = [];
  await mesh.subscribe("news", ({ data }) => void heard.push(data));
  const load = keepSubmitting(mesh, { everyMs: 200 });
  await untilMoreAccepted(t, load, 5);
  const entry = await mesh.context.write({ content: "before" });
  await mesh.publish("news", "before");

  await Promise.all([(await nats.leaderOf("notices")).kill(), postgres.failOver()]);
  await mesh.publish("news", "after");
  await untilMoreAccepted(t, load, 5);

  expect(await load.finish()).toEqual({ errors: [], wrong: [] });
  await expect.poll(() => heard).toEqual(["before", "after"]);
  await expect.poll(() => mesh.context.get(entry.id)).toEqual(entry);
  await expect.poll(() => query(postgres.primary(), "select from reach.task_history")).toHaveLength(load.accepted());
  await expect.poll(async () => new Set(await replication())).toEqual(new Set(["NATS warning", "Postgres ok"]));
});
