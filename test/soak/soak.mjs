// A cluster of real processes, first idle and then under load with its clients' links cut again and again.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { tsImport } from "tsx/esm/api";
import { startChild, untilReady } from "../../scripts/child.mjs";
import { startCluster } from "../../scripts/reach-processes.mjs";
import { probeFlags } from "../support/memory.mjs";
import { growthBetween, steadyHoldingsOf } from "./growth.mjs";
import { redisContents, streamBytes } from "./stores.mjs";

const { startProxy } = await tsImport("../support/proxy.ts", import.meta.url);

const agentCount = 10;
/** The first warms every process up, and the others must add nothing to what it left. */
const rounds = 4;
/** Longer than a link must last for its client to dial again with no backoff. */
const cutEveryMs = 1500;
const restMs = 3000;
/** The routers' inboxes keep a message for a minute, and the store keeps who asked for what for two. */
const retentionMs = 150_000;
const roundMs = 3_600_000;

// An idle second does the work of ten, and what is kept for hours is kept for seconds.
const env = {
  REACH_HEARTBEAT_MS: "500",
  REACH_LEASE_MS: "30000",
  REACH_RECONNECT_GRACE_MS: "10000",
  REACH_BACKOFF_MS: "10",
  REACH_MAX_BACKOFF_MS: "100",
  REACH_RECONCILE_MS: "3000",
  REACH_ID_RETENTION_MS: "20000",
  REACH_IDEMPOTENCY_RETENTION_MS: "20000",
  REACH_EVENT_RETENTION_MS: "20000",
};

/** Gives its figures, with a sentence in `leaks` for whatever did not level off or fall back. */
export async function soak({ tasks, reconnects, idleSeconds }, say) {
  const cluster = await startCluster({ env, nodeFlags: () => probeFlags });
  const proxies = await Promise.all(cluster.routers.map(({ url }) => startProxy(url)));
  const clients = [];
  async function startClient(name, ...args) {
    const program = fileURLToPath(new URL(`${name}.mjs`, import.meta.url));
    const options = { name, stdio: "pipe", env: { REACH_URL: proxies.map(({ url }) => url).join(",") } };
    const client = startChild(process.execPath, [...probeFlags, program, ...args], options);
    clients.push(client);
    await untilReady(client, /^ready/m);
    return client;
  }

  const samples = [];
  async function sample(after, earlier) {
    await sleep(restMs);
    const processes = [cluster.registry, cluster.hub, ...cluster.routers, ...clients];
    const looks = processes.map(async (child) => [child.name, await steadyHoldingsOf(child, earlier?.[child.name])]);
    const holdings = Object.fromEntries(await Promise.all(looks));
    samples.push({ after, holdings });
    say(`after ${after}`, holdings);
    return holdings;
  }

  const dialled = () => proxies.reduce((sum, proxy) => sum + proxy.accepted(), 0);
  async function cutUntil(count) {
    while (dialled() < count) {
      for (const proxy of proxies) proxy.cut();
      await sleep(cutEveryMs);
    }
  }

  async function stored() {
    const { REACH_REDIS_URL, REACH_NATS_URL } = cluster.settings;
    return { ...(await redisContents(REACH_REDIS_URL)), streamBytes: await streamBytes(REACH_NATS_URL) };
  }

  try {
    await startClient("agents", `${agentCount}`);
    const caller = await startClient("caller");
    const [fresh, dialledAtFirst] = [await sample("the start"), dialled()];
    await sleep(idleSeconds * 1000);
    const leaks = growthBetween(fresh, await sample(`${idleSeconds} idle seconds`, fresh), "while idle");
    const idle = await stored();

    const result = { tasks: 0, wrong: 0, reconnects: 0 };
    let [warm, last] = [];
    for (let round = 1; round <= rounds; round++) {
      const share = (whole) => Math.ceil((whole * round) / rounds);
      caller.process.stdin.write(`${share(tasks) - result.tasks}\n`);
      const [[, right]] = await Promise.all([
        caller.waitFor(new RegExp(`^ran ${share(tasks)}, right (\\d+)\n`, "m"), roundMs),
        cutUntil(dialledAtFirst + share(reconnects)),
      ]);
      Object.assign(result, {
        tasks: share(tasks),
        wrong: share(tasks) - right,
        reconnects: dialled() - dialledAtFirst,
      });
      last = await sample(`${result.tasks} tasks and ${result.reconnects} reconnects`, warm);
      warm ??= last;
    }
    if (result.wrong > 0) say(caller.stderr().slice(0, 2000));
    leaks.push(...growthBetween(warm, last, "under load"));

    const loaded = await stored();
    // A few keys come with a namespace's first work, and stay, as does the rate of each caller and capability.
    const bounds = {
      redisKeys: idle.redisKeys + 15,
      redisMembers: idle.redisMembers + 10,
      streamBytes: idle.streamBytes + 100_000,
    };
    const excess = (amounts) => Object.keys(bounds).filter((what) => amounts[what] > bounds[what]);
    let retained = loaded;
    for (const until = performance.now() + retentionMs; excess(retained).length > 0 && performance.now() < until; ) {
      await sleep(2000);
      retained = await stored();
    }
    say("the stores", { idle, loaded, retained });
    leaks.push(
      ...excess(retained).map((what) => `${what} stayed at ${retained[what]}, and was ${idle[what]} when idle`),
    );
    return { ...result, leaks, samples, stores: { idle, loaded, retained } };
  } finally {
    await Promise.all([...clients.map((client) => client.stop("SIGKILL")), ...proxies.map((proxy) => proxy.close())]);
    await cluster.stop();
  }
}
