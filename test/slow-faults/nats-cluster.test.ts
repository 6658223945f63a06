// The bus on three JetStream servers. stores-failover.test.ts has a whole mesh on them.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { openNatsBus } from "@agent-reach/bus";
import { defaultLimits } from "@agent-reach/protocol";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bodiesOf, busSuite, inboxOf, log } from "../../packages/bus/src/bus.suite.ts";
import { startNatsCluster } from "../../scripts/nats-cluster.mjs";
import { withJetStream } from "../support/jetstream.ts";

let cluster: Awaited<ReturnType<typeof startNatsCluster>>;
beforeAll(async () => {
  cluster = await startNatsCluster();
});
afterAll(() => cluster.stop());

/** An election takes up to 9 s, and on a loaded machine may need several rounds. */
const limits = { ...defaultLimits, requestTimeoutMs: 40_000 };
const freshMesh = () => `m${randomBytes(6).toString("hex")}`;
const connect = (url: string, mesh: string, options = {}) =>
  openNatsBus({ url, mesh, limits, warn() {}, maxLogBytes: 8 * 1024 * 1024, ...options });

async function open(url: string, mesh: string, options = {}) {
  const bus = await connect(url, mesh, options);
  onTestFinished(() => bus.close());
  return bus;
}

const copiesOf = async (bus) =>
  (await bus.examine()).flatMap(({ check, level, message }) => (check === "failover" ? `${level}: ${message}` : []));

describe("the contract, from two different servers", () =>
  busSuite((options) => {
    const mesh = freshMesh();
    const patient = { ...options, limits: { ...options.limits, requestTimeoutMs: limits.requestTimeoutMs } };
    return Promise.all([0, 1].map((i) => connect(cluster.members[i].url, mesh, patient)));
  }));

test("streams that exist are brought to the number of replicas, with their entries", async () => {
  const mesh = freshMesh();
  const first = await open(cluster.url, mesh, { replicas: 1 });
  await first.append(log("t"), "kept");
  expect(await copiesOf(first)).toContain("warning: the stream of notices has one copy");

  const second = await open(cluster.url, mesh);
  await expect
    .poll(() => copiesOf(second))
    .toEqual(Array(2).fill(expect.stringMatching(/^ok: .* 3 copies, led by nats/)));
  await first.append(log("t"), "added");
  expect(await bodiesOf(second, log("t"))).toEqual(["kept", "added"]);

  for (const name of [mesh, freshMesh()]) {
    await expect(open(cluster.url, name, { replicas: 5 })).rejects.toThrow(/need 5 servers.*lower REACH_NATS_REPLICAS/);
  }
});

/** Appends 0, 1, 2... without awaiting them, and reads beside that. `finish` gives what was acknowledged. */
function keepAppending(writer, reader, name) {
  const [appends, acknowledged, stale] = [[], [], []];
  let running = true;
  const writing = (async () => {
    for (; running; await sleep(25)) {
      const body = String(appends.length);
      appends.push(
        writer.append(name, body).then(
          (position) => acknowledged.push({ position, body }),
          () => {},
        ),
      );
    }
  })();
  const reading = (async () => {
    for (; running; await sleep(25)) {
      const latest = acknowledged.at(-1)?.position;
      if (!latest) continue;
      const [end, [entry]] = await Promise.all([reader.endOfLog(name), reader.readLog(name, latest - 1, 2)]);
      if (end < latest || entry?.position !== latest) stale.push({ latest, end, entry });
    }
  })();
  return {
    more: () => expect.poll(() => acknowledged.length, { timeout: 90_000 }).toBeGreaterThan(acknowledged.length + 20),
    async finish() {
      running = false;
      await Promise.all([writing, reading]);
      return { acknowledged, stale, sent: appends.length };
    },
  };
}

async function entriesOf(bus, name) {
  const entries = [];
  for (;;) {
    const page = await bus.readLog(name, entries.at(-1)?.position ?? 0, 1000);
    if (page.length === 0) return entries;
    entries.push(...page);
  }
}

test("acknowledged notices and progress outlast their leader, in order, and no read is stale", async () => {
  const mesh = freshMesh();
  const [writer, reader] = [await open(cluster.url, mesh), await open(cluster.url, mesh)];
  const { got } = await inboxOf(reader, "reader");
  const names = [log("t"), log("t", { kind: "progress" })];
  const followed = [];
  await reader.follow(names[0], (body) => followed.push(body));
  const loads = names.map((name) => keepAppending(writer, reader, name));
  const goOn = () => Promise.all(loads.map((load) => load.more()));
  await goOn();

  // One death then takes both leaders.
  const doomed = await cluster.leaderOf(`${mesh}-v1-notices`);
  while ((await cluster.leaderOf(`${mesh}-v1-progress`)) !== doomed) {
    await withJetStream(doomed.url, async (manager) => {
      const stream = await manager.streams.find(`${mesh}.v1.progress.log.*`);
      await manager.nc.request(`$JS.API.STREAM.LEADER.STEPDOWN.${stream}`, "", { timeout: 10_000 });
    });
    await goOn();
  }
  await doomed.kill();
  await goOn();
  await expect.poll(() => copiesOf(reader)).toEqual(Array(2).fill(expect.stringContaining(`behind: ${doomed.name}`)));
  // A router can start, too.
  const late = await open(cluster.url, mesh);
  await writer.send("reader", "sent");
  await writer.append(names[0], "1e9");
  await expect.poll(() => got).toEqual(["sent"]);
  await expect.poll(() => followed).toContain("1e9");

  for (const [i, load] of loads.entries()) {
    const { acknowledged, stale, sent } = await load.finish();
    const entries = (await entriesOf(late, names[i])).filter(({ body }) => body !== "1e9");
    const numbers = entries.map(({ body }) => Number(body));
    expect(stale).toEqual([]);
    expect(entries).toEqual(expect.arrayContaining(acknowledged));
    expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
    // Those of the election waited for it. Only the few that were on their way to the leader can have failed.
    expect(numbers.length).toBeGreaterThan(sent - 40);
  }
});
