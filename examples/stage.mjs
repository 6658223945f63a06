// What the examples share: a mesh to run on, and the `reach` command, shown as it is typed.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { connect } from "agent-reach";
import { startMesh } from "agent-reach/testing";

const cli = fileURLToPath(new URL("cli.js", import.meta.resolve("agent-reach")));

/** Runs `play({ mesh, url, reach })` on the mesh at REACH_URL, or else on a throwaway one. `reach` runs in `folder`. */
export async function onStage({ folder, identity }, play) {
  const throwaway = process.env.REACH_URL ? undefined : await startMesh();
  const env = { ...process.env, REACH_URL: throwaway?.url ?? process.env.REACH_URL };
  async function reachWith(settings, ...args) {
    const options = { env: { ...env, ...settings }, cwd: folder };
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [cli, ...args], options);
    console.log(`\n$ reach ${args.join(" ")}\n${(stdout + stderr).trimEnd()}`);
  }

  let mesh;
  try {
    mesh = await connect({ url: env.REACH_URL, identity });
    await play({ mesh, url: env.REACH_URL, reach: (...args) => reachWith({}, ...args), reachWith });
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
  await mesh?.close();
  await throwaway?.close();
}
