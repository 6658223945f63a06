// One contender's turn, on servers and processes of its own.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "agent-reach";
import { untilReady } from "../scripts/child.mjs";
import { pythonEnv } from "../scripts/python-env.mjs";
import { startCluster } from "../scripts/reach-processes.mjs";
import { startRedis } from "../scripts/servers.mjs";
import { startClient, startPythonWorker } from "./client.mjs";
import { echo } from "./contenders.mjs";
import { cpuTimes } from "./cpu-time.mjs";
import { untilArchived, untilNoneAwaitsHistory } from "./history.mjs";
import { loads } from "./loads.mjs";
import { startObservers } from "./observers.mjs";

const MESH_NAME = "bench";

/** Each client has only the right that it needs, as in production. */
async function makeTokens(url, adminToken) {
  const admin = await connect({ url, token: adminToken });
  const worker = await admin.tokens.create("bench", { serve: ["bench.*"] });
  const caller = await admin.tokens.create("bench-caller", { call: ["bench.*"] });
  await admin.close();
  return { worker: worker.token, caller: caller.token };
}

async function applyStrategy(url, token, strategy) {
  const admin = await connect({ url, token });
  const text = JSON.stringify({ kind: "Policy", capability: echo, strategy });
  await admin.config.apply([{ name: "policy.json", text }]);
  await admin.close();
}

async function setUpMesh({ routers, authenticates = true, strategy, scraped = true, sampled }, { fsync }, nodeFlags) {
  const adminToken = authenticates ? randomBytes(32).toString("hex") : "";
  const observers = scraped ? await startObservers(sampled) : undefined;
  const env = { REACH_MESH_NAME: MESH_NAME, REACH_ADMIN_TOKEN: adminToken, ...observers?.env };
  const cluster = await startCluster({ fsync, env, nodeFlags, routerPorts: Array(routers).fill(0) });
  observers?.watch(cluster.members, adminToken);
  if (strategy) await applyStrategy(cluster.routers[0].url, adminToken, strategy);
  return {
    tokens: authenticates ? await makeTokens(cluster.routers[0].url, adminToken) : undefined,
    system: strategy ? "fleet" : "mesh",
    urls: { caller: cluster.routers[0].url, worker: cluster.routers.at(-1).url },
    members: cluster.members,
    untilArchived: () => untilNoneAwaitsHistory(cluster.settings.REACH_REDIS_URL, MESH_NAME),
    checkArchived: (calls) => untilArchived(cluster.settings.REACH_POSTGRES_URL, MESH_NAME, calls, 0),
    stop: () => (observers ? observers.stop(cluster.stop) : cluster.stop()),
  };
}

async function setUpBullmq({ fsync }) {
  const redis = await startRedis({ fsync });
  return { system: "bullmq", urls: { caller: redis.url, worker: redis.url }, members: [redis], stop: redis.stop };
}

async function setUpPython(style, ...args) {
  return { pythonWorker: { ...(await pythonEnv()), style }, ...(await setUpMesh({ routers: 1 }, ...args)) };
}

export const setUps = {
  bullmq: setUpBullmq,
  "one-router": (...args) => setUpMesh({ routers: 1 }, ...args),
  "two-routers": (...args) => setUpMesh({ routers: 2 }, ...args),
  "no-tokens": (...args) => setUpMesh({ routers: 1, authenticates: false }, ...args),
  unobserved: (...args) => setUpMesh({ routers: 1, scraped: false }, ...args),
  sampled: (...args) => setUpMesh({ routers: 1, sampled: 0.01 }, ...args),
  "all-spans": (...args) => setUpMesh({ routers: 1, sampled: 1 }, ...args),
  "least-active": (...args) => setUpMesh({ routers: 1, strategy: "least_active" }, ...args),
  adaptive: (...args) => setUpMesh({ routers: 1, strategy: "adaptive" }, ...args),
  python: (...args) => setUpPython("async", ...args),
  "python-plain": (...args) => setUpPython("blocking", ...args),
};

/** The others are there to show what one choice costs a call. */
export const takesEveryLoad = ["bullmq", "one-router", "two-routers"];

export async function measure(contender, options, load = "calls") {
  const nodeFlags = (name) => options.nodeFlag.map((flag) => flag.replaceAll("{name}", `${contender}-${name}`));
  const stage = await setUps[contender](options, nodeFlags);
  const clients = ["worker", "caller"].map((role) =>
    role === "worker" && stage.pythonWorker
      ? startPythonWorker(stage.pythonWorker, stage.urls.worker, stage.tokens.worker)
      : startClient(role, stage.system, stage.urls[role], nodeFlags(role), stage.tokens?.[role], load),
  );
  const members = [...clients, ...stage.members];
  const death = Promise.race(members.map((member) => member.exited.then(() => member)));
  const failure = death.then(({ name, output }) => Promise.reject(new Error(`${name} ended:\n${output()}`)));
  try {
    return await Promise.race([failure, runLoad(stage, clients, members, loads[load], options)]);
  } finally {
    await Promise.all(clients.map((client) => client.stop()));
    await stage.stop();
  }
}

async function runLoad(stage, clients, members, load, options) {
  await Promise.all(clients.map((client) => untilReady(client, /^ready$/m)));
  const caller = clients.at(-1).process;
  let allCalls = 0;

  // A load is not over until history has every task, so work that is put off is still paid for.
  async function run(request) {
    const before = cpuTimes(members);
    caller.send(request);
    const [result] = await once(caller, "message");
    const answered = performance.now();
    allCalls += result.calls;
    await stage.untilArchived?.();
    const historyLagMs = performance.now() - answered;
    const cpu = Object.entries(cpuTimes(members)).map(([name, time]) => [name, time - before[name]]);
    await stage.checkArchived?.(allCalls);
    return { ...result, historyLagMs, cpu: Object.fromEntries(cpu) };
  }

  return load.measure(run, options);
}
