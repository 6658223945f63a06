// A mesh on servers of its own, with history and authentication on, and the processes of its clients.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import pg from "pg";
import { startChild, untilReady } from "../../scripts/child.mjs";
import { startCluster } from "../../scripts/reach-processes.mjs";
import { cpuTimes } from "../cpu-time.mjs";
import { peakMbOf } from "../memory.mjs";

const archivePatienceMs = 120_000;
const clientPath = fileURLToPath(new URL("client.mjs", import.meta.url));

/** Options beyond `routers` and `env` are those of `startCluster`. */
export async function startStage(name, { atEnd, nodeFlag }, { routers = 1, env, ...more } = {}) {
  const admin = randomBytes(32).toString("hex");
  const nodeFlags = (member) => nodeFlag.map((flag) => flag.replaceAll("{name}", `${name}-${member}`));
  const cluster = await startCluster({
    env: { REACH_MESH_NAME: name, REACH_ADMIN_TOKEN: admin, ...env },
    routerPorts: Array(routers).fill(0),
    nodeFlags,
    ...more,
  });
  atEnd(cluster.stop);
  const urls = cluster.routers.map(({ url }) => url);
  const operator = await connect({ url: urls[0], token: admin });
  const tokens = {
    agents: (await operator.tokens.create("bench", { serve: ["bench.*"] })).token,
    caller: (await operator.tokens.create("bench-caller", { call: ["bench.*"] })).token,
  };
  await operator.close();

  let clients = 0;
  /** Gives a function that has the process run one of its commands, one at a time. */
  async function startClient(role) {
    const member = `${role}-${++clients}`;
    const child = startChild(process.execPath, [...nodeFlags(member), clientPath], {
      name: member,
      env: { REACH_TOKEN: tokens[role] },
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    atEnd(() => child.stop());
    await untilReady(child, /^ready$/m);
    return async (command, options) => {
      child.process.send({ command, ...options });
      const answer = await Promise.race([once(child.process, "message"), child.exited.then(() => undefined)]);
      if (!answer) throw new Error(`${member} ended during "${command}":\n${child.output()}`);
      return answer[0].result;
    };
  }

  let tasks = 0;
  return {
    urls,
    routers: cluster.routers,
    settings: { ...cluster.settings, REACH_MESH_NAME: name },
    async startAgents(options) {
      const agents = await startClient("agents");
      await agents("serve", { url: urls[0], ...options });
      return agents;
    },
    async startCaller(url = urls[0]) {
      const caller = await startClient("caller");
      await caller("connect", { url });
      return caller;
    },
    /** Work is not over until history has it, so what is put off is still paid for. */
    async untilArchived(count) {
      tasks += count;
      const db = new pg.Client(cluster.settings.REACH_POSTGRES_URL);
      await db.connect();
      // Counting takes Postgres's time, which is measured, so it is done seldom.
      let archived;
      for (const until = Date.now() + archivePatienceMs; archived !== tasks && Date.now() < until; ) {
        await sleep(300);
        archived = (await db.query(`select count(*)::int from ${name}.task_history`)).rows[0].count;
      }
      await db.end();
      if (archived !== tasks) throw new Error(`history holds ${archived} tasks, and ${tasks} were run`);
    },
    /** Gives a function for the microseconds of CPU since now, by service or server. Clients are left out. */
    countCpu() {
      const before = cpuTimes(cluster.members);
      return () => {
        const used = {};
        for (const [member, microseconds] of Object.entries(cpuTimes(cluster.members))) {
          const kind = member.replace(/-\d+$/, "");
          used[kind] = (used[kind] ?? 0) + microseconds - before[member];
        }
        return used;
      };
    },
    routerPeakMb: () => Math.max(...cluster.routers.map(peakMbOf)),
  };
}
