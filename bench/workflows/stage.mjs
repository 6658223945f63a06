// A mesh on servers of its own, with one router, one orchestrator and the echoing worker, each in its own process.
import { connect } from "agent-reach";
import { untilReady } from "../../scripts/child.mjs";
import { startCluster } from "../../scripts/reach-processes.mjs";
import { startClient } from "../client.mjs";
import { cpuTimes } from "../cpu-time.mjs";
import { untilArchived } from "../history.mjs";

export async function startStage(name, workflow, atEnd, { nodeFlag }) {
  const nodeFlags = (member) => nodeFlag.map((flag) => flag.replaceAll("{name}", `${name}-${member}`));
  const cluster = await startCluster({ env: { REACH_MESH_NAME: name }, nodeFlags, routerPorts: [0], orchestrators: 1 });
  atEnd(cluster.stop);
  const { REACH_URL: url, REACH_POSTGRES_URL: postgresUrl } = cluster.settings;
  const members = [...cluster.members];
  async function join(role) {
    const client = startClient(role, "mesh", url, nodeFlags(role));
    atEnd(() => client.stop());
    await untilReady(client, /^ready$/m);
    members.push(client);
    return client;
  }
  await join("worker");
  const mesh = await connect({ url, identity: "bench" });
  atEnd(() => mesh.close());
  await mesh.config.apply([{ name: "workflow.json", text: JSON.stringify({ kind: "Workflow", ...workflow }) }]);

  let echoes = 0;
  return {
    mesh,
    url,
    join,
    /** Work is not over until history has it, so what is put off is still paid for. */
    untilArchived(count) {
      echoes += count;
      return untilArchived(postgresUrl, name, echoes);
    },
    cpuMs: () => Object.values(cpuTimes(members)).reduce((sum, microseconds) => sum + microseconds, 0) / 1000,
  };
}

/** Gives each side's results, round by round. The sides take turns to go first, so that drift favours neither. */
export async function inTurns(rounds, sides) {
  const results = Array.from({ length: rounds }, () => ({}));
  for (const [round, result] of results.entries()) {
    const turns = Object.entries(sides);
    for (const [side, measure] of round % 2 ? turns.reverse() : turns) result[side] = await measure();
  }
  return results;
}
