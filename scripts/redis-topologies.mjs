// Real Redis servers under Sentinel, or as a Cluster, that fail over within seconds.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Redis } from "ioredis";
import { allOrNone, findProgram, freePort, installLine, startServer } from "./servers.mjs";

const HOST = "127.0.0.1";
const SLOTS = 16_384;
const WAIT_MS = 90_000;
const ANSWER_MS = 30_000;

/**
 * A server of servers.mjs that keeps its role across a restart, and whose `ask(...words)` runs one command.
 * `tls` has the paths `ca`, `cert` and `key`, and makes it ask clients for a certificate. `env` adds to its environment.
 */
async function startMember(name, lines, { tls, password, env = {}, sentinel = false }) {
  const config = [`bind ${HOST}`, ...lines];
  if (password) config.push(`requirepass ${JSON.stringify(password)}`);
  if (tls) {
    config.push(`tls-ca-cert-file ${tls.ca}`, `tls-cert-file ${tls.cert}`, `tls-key-file ${tls.key}`);
    config.push("tls-replication yes", "tls-cluster yes");
  }
  const server = await startServer({
    name,
    program: "/usr/bin/env",
    prepare: (dir) => writeFileSync(join(dir, "redis.conf"), `${config.join("\n")}\n`),
    args: (port, dir) => [
      ...Object.entries(env).map((pair) => pair.join("=")),
      ...[findProgram("redis-server", installLine("redis-server")), join(dir, "redis.conf")],
      ...(tls ? ["--port", "0", "--tls-port", `${port}`] : ["--port", `${port}`]),
      ...(sentinel ? ["--sentinel"] : []),
    ],
    url: (port) => `${tls ? "rediss" : "redis"}://${HOST}:${port}`,
    ready: sentinel ? /\+monitor master/ : /Ready to accept connections/,
  });
  const pem = tls && Object.fromEntries(["ca", "cert", "key"].map((part) => [part, readFileSync(tls[part])]));
  async function ask(...words) {
    const options = {
      password,
      tls: pem,
      protocol: 2,
      retryStrategy: null,
      commandTimeout: ANSWER_MS,
      connectTimeout: ANSWER_MS,
    };
    const client = new Redis(server.port, HOST, { ...options, enableReadyCheck: false }).on("error", () => {});
    return client.call(...words).finally(() => client.disconnect());
  }
  return Object.assign(server, { ask });
}

function startNode(index, lines, { fsync = "everysec", config = [], envOf, tls, password }) {
  const durable = ['save ""', "appendonly yes", `appendfsync ${fsync}`, "maxmemory-policy noeviction"];
  const replication = ["repl-diskless-sync-delay 0", ...(password ? [`masterauth ${JSON.stringify(password)}`] : [])];
  const all = [...durable, ...replication, ...lines, ...config];
  return startMember(`redis-${index + 1}`, all, { tls, password, env: envOf?.(index) });
}

/** The first truthy result of `look`, which may fail meanwhile. */
async function until(what, look) {
  let cause;
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(250)) {
    const found = await look().catch((error) => {
      cause = error;
    });
    if (found) return found;
  }
  throw new Error(`waited ${WAIT_MS} ms for ${what}`, { cause });
}

const askEach = (members, ...words) => Promise.all(members.map((member) => member.ask(...words)));
const count = (texts, pattern) => texts.filter((text) => pattern.test(text)).length;
const isPrimary = async (node) => (await node.ask("ROLE"))[0] === "master";

async function replicasFollow(nodes, primaries) {
  const infos = await askEach(nodes, "INFO", "replication");
  const online = infos.join("").match(/state=online/g)?.length ?? 0;
  return online === nodes.length - primaries && count(infos, /master_link_status:up/) === online;
}

/** Runs `start`, which lists what it has started in `members`. If it fails, they are stopped. */
async function startGroup(start) {
  const members = [];
  const stop = async () => void (await Promise.all(members.map((member) => member.stop())));
  try {
    const group = await start(members);
    await group.whole();
    return { ...group, members, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function urlOf(kind, members, { tls }) {
  return `${tls ? "rediss" : "redis"}+${kind}://${members.map(({ port }) => `${HOST}:${port}`).join(",")}`;
}

/**
 * A primary, its replicas and three Sentinels; `url` has no credentials. Besides those below, the options are `fsync`,
 * `tls`, `password`, `config` (more lines for each node) and `envOf(index)`, a node's environment.
 */
export function startRedisSentinel({ replicas = 2, downAfterMs = 2_000, sentinelPassword, ...options } = {}) {
  const name = "reach";
  return startGroup(async (members) => {
    members.push(await startNode(0, [], options));
    const address = `${HOST} ${members[0].port}`;
    const following = Array.from({ length: replicas }, (_, n) => startNode(n + 1, [`replicaof ${address}`], options));
    members.push(...(await allOrNone(following)));
    const nodes = [...members];
    // A Sentinel looks for new replicas only every 10 s.
    await until("the replicas to follow", () => replicasFollow(nodes, 1));

    const lines = [`monitor ${name} ${address} 2`, `down-after-milliseconds ${name} ${downAfterMs}`];
    lines.push(`failover-timeout ${name} ${3 * downAfterMs}`, `parallel-syncs ${name} ${replicas}`);
    if (options.password) lines.push(`auth-pass ${name} ${JSON.stringify(options.password)}`);
    const config = lines.map((line) => `sentinel ${line}`);
    const access = { tls: options.tls, password: sentinelPassword, sentinel: true };
    const sentinels = await allOrNone([1, 2, 3].map((n) => startMember(`sentinel-${n}`, config, access)));
    members.push(...sentinels);
    // One that a loaded machine holds up for 2 s would otherwise do nothing for the next 30.
    await askEach(sentinels, "SENTINEL", "DEBUG", "tilt-trigger", 600_000);

    return {
      url: `${urlOf("sentinel", sentinels, options)}/${name}`,
      nodes,
      sentinels,

      /** Waits until a Sentinel names a node that answers as a primary. */
      primary: () =>
        until("a primary", async () => {
          const [, port] = await Promise.any(
            sentinels.map((one) => one.ask("SENTINEL", "get-master-addr-by-name", name)),
          );
          const node = nodes.find((one) => one.port === Number(port));
          // A frozen one is named until it is deposed, and must not hold up the next look.
          return (await Promise.race([isPrimary(node), sleep(2_000, false, { ref: false })])) && node;
        }),

      /** Waits until every member runs and knows the others, so that a failover can succeed. */
      whole: () =>
        until("every Sentinel to know the others and the replicas", async () => {
          const infos = await askEach(sentinels, "INFO", "sentinel");
          const knowing = count(infos, new RegExp(`status=ok,.*slaves=${replicas},sentinels=3`));
          return knowing === sentinels.length && replicasFollow(nodes, 1);
        }),
    };
  });
}

/** The hash slot of a namespace whose name needs no encoding. That of "" has the registry's leases. */
export const slotOf = (namespace) => new Command("get", [`{${namespace || "."}}`]).getSlot();

/** `shards` primaries with `replicas` each. The other options are those of `startRedisSentinel`'s nodes. */
export function startRedisCluster({ shards = 3, replicas = 1, downAfterMs = 2_000, ...options } = {}) {
  return startGroup(async (members) => {
    const busPorts = await Promise.all(Array.from({ length: shards * (1 + replicas) }, freePort));
    const lines = ["cluster-enabled yes", `cluster-node-timeout ${downAfterMs}`, "cluster-replica-validity-factor 0"];
    // A primary that has lost its slots would otherwise become a replica, and its replicas another's.
    lines.push("cluster-allow-replica-migration no");
    members.push(
      ...(await allOrNone(busPorts.map((bus, n) => startNode(n, [...lines, `cluster-port ${bus}`], options)))),
    );
    const ids = await askEach(members, "CLUSTER", "MYID");
    const firstSlot = (shard) => Math.round((shard * SLOTS) / shards);
    for (const [n, node] of members.entries()) {
      await node.ask("CLUSTER", "SET-CONFIG-EPOCH", n + 1);
      if (n < shards) await node.ask("CLUSTER", "ADDSLOTSRANGE", firstSlot(n), firstSlot(n + 1) - 1);
    }
    for (const [n, node] of members.entries()) {
      for (let other = 0; other < n; other++)
        await node.ask("CLUSTER", "MEET", HOST, members[other].port, busPorts[other]);
    }
    for (let n = shards; n < members.length; n++) {
      await until("a replica to meet its primary", () => members[n].ask("CLUSTER", "REPLICATE", ids[n % shards]));
    }

    /** Waits until a node says that the namespace's slot is its own. */
    const primaryOf = (namespace) =>
      until(`a primary for the namespace "${namespace}"`, () =>
        Promise.any(members.map((node) => node.ask("EXISTS", `{${namespace || "."}}`).then(() => node))),
      );

    return {
      url: urlOf("cluster", members, options),
      nodes: members,
      primaryOf,
      primary: () => primaryOf("default"),

      /** Waits until every member runs and knows the others, so that a failover can succeed. */
      whole: () =>
        until("every node to know the others", async () => {
          const [infos, views] = [
            await askEach(members, "CLUSTER", "INFO"),
            await askEach(members, "CLUSTER", "NODES"),
          ];
          const knows = (view) =>
            count(view.split("\n"), /slave /) === shards * replicas && !/fail|handshake/.test(view);
          return (
            count(infos, /cluster_state:ok/) === members.length && views.every(knows) && replicasFollow(members, shards)
          );
        }),

      /** Moves a namespace's slot to the primary `to`, as `redis-cli` does. `midway` runs when half of its keys have gone. */
      async moveSlot(namespace, to, midway = async () => {}) {
        const [slot, from] = [slotOf(namespace), await primaryOf(namespace)];
        const idOf = (node) => ids[members.indexOf(node)];
        const keys = () => from.ask("CLUSTER", "GETKEYSINSLOT", slot, 1_000_000);
        const auth = options.password ? ["AUTH", options.password] : [];
        const move = (some) =>
          some.length > 0 && from.ask("MIGRATE", HOST, to.port, "", 0, ANSWER_MS, ...auth, "KEYS", ...some);
        await to.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", idOf(from));
        await from.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", idOf(to));
        await move((await keys()).filter((_, n) => n % 2 === 0));
        await midway();
        await move(await keys());
        for (const node of [to, from]) await node.ask("CLUSTER", "SETSLOT", slot, "NODE", idOf(to));
      },
    };
  });
}
