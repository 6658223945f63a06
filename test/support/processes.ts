// Real processes for tests, most of them of the built CLI (run "npm run build" first).
// One that is started inside a test ends with that test; one started in `beforeAll` ends with the file.
import { randomBytes } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startChild } from "../../scripts/child.mjs";
import { cliPath, startServices, withSettings } from "../../scripts/reach-processes.mjs";
import { cleanUpLater } from "./clean-up.ts";

export { cliPath };

interface Options {
  /** Adds to this process's environment. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** All of its stdin. */
  input?: string | Buffer;
}

/** An empty folder, which is removed as processes are. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "reach-test-"));
  cleanUpLater(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Gives `{ pid, stdout(), stderr(), output(), waitFor(pattern), signal(name), stop(name?), exited }`. */
export function spawnProcess(command: string, args: string[], { input, ...options }: Options = {}) {
  const child = startChild(command, args, {
    ...options,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  });
  // A program may end without reading its input.
  child.process.stdin?.on("error", () => {}).end(input);
  cleanUpLater(() => child.stop("SIGKILL"));
  return child;
}

/** Runs a program to its end. */
export async function runProcess(command: string, args: string[], options?: Options) {
  const child = spawnProcess(command, args, options);
  return { ...(await child.exited), stdout: child.stdout(), stderr: child.stderr() };
}

/** The stdout of a program that must succeed. */
export async function outputOf(command: string, args: string[], options?: Options) {
  const { code, stdout, stderr } = await runProcess(command, args, options);
  if (code !== 0) throw new Error(`"${command} ${args.join(" ")}" ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a program and waits for its `ready` line; adds `url` and the line's `settings` to what `spawnProcess` gives. */
export const startProcess = (command: string, args: string[], options?: Options) =>
  withSettings(spawnProcess(command, args, options));

/** No test's PGlite repays the optimising of its WebAssembly. Any flag of V8 slows Node's own start, so only `dev` gets it. */
export const pgliteFlags = ["--liftoff-only"];
const nodeArgs = (args: string[]) => [...(args[0] === "dev" ? pgliteFlags : []), cliPath, ...args];

export const spawnReach = (args: string[], options?: Options) =>
  spawnProcess(process.execPath, nodeArgs(args), options);
export const runReach = (args: string[], options?: Options) => runProcess(process.execPath, nodeArgs(args), options);
/** For `dev` and `service`. */
export const startReach = (args: string[], options?: Options) => withSettings(spawnReach(args, options));

/** Points services at the servers of the `cluster` project, under a fresh mesh name. */
export function clusterEnv() {
  return {
    REACH_REDIS_URL: process.env.REACH_TEST_REDIS_URL,
    REACH_NATS_URL: process.env.REACH_TEST_NATS_URL,
    REACH_POSTGRES_URL: process.env.REACH_TEST_POSTGRES_URL,
    REACH_MESH_NAME: `test_${randomBytes(8).toString("hex")}`,
  };
}

/** A registry, a hub and routers as processes: `{ registry, hub, routers, env }`, where `env` can start or reach them. */
export async function startServiceProcesses({ routers = 2, env = {} } = {}) {
  const given = { ...clusterEnv(), ...env };
  const services = await startServices({ env: given, routerPorts: Array(routers).fill(0) });
  cleanUpLater(() => Promise.all(services.members.map((member) => member.stop("SIGKILL"))));
  return { ...services, env: { ...given, ...services.settings } };
}
