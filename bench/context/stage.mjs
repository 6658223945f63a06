// What a part of the benchmark runs on: servers of its own, and meshes on them whose services are separate processes.
import { connect } from "agent-reach";
import pg from "pg";
import { startServers, startServices } from "../../scripts/reach-processes.mjs";

export const namespace = "bench";

export async function startStage(atEnd, { nodeFlag }) {
  const servers = await startServers();
  atEnd(servers.stop);

  /** Gives the SDK's connection as `mesh`, and one to the hub's tables as `db`. */
  async function startMesh(name) {
    const nodeFlags = (service) => nodeFlag.map((flag) => flag.replaceAll("{name}", `${name}-${service}`));
    const env = { ...servers.settings, REACH_MESH_NAME: name };
    const services = await startServices({ env, nodeFlags, routerPorts: [0] });
    atEnd(services.stop);
    const url = services.settings.REACH_URL;
    const mesh = await connect({ url, namespace, identity: "bench" });
    atEnd(() => mesh.close());
    const db = new pg.Client({ connectionString: env.REACH_POSTGRES_URL, options: `-c search_path=${name}` });
    await db.connect();
    atEnd(() => db.end());
    return { mesh, db, url, members: [...services.members, ...servers.members] };
  }

  return { startMesh, atEnd };
}

export async function timed(work) {
  const started = performance.now();
  const result = await work();
  return { ms: performance.now() - started, result };
}
