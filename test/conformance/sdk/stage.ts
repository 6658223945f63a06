// The meshes and drivers of a run, and what each scenario is given: a namespace, a caller and an agent.
import { randomBytes, randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { startMesh } from "agent-reach/testing";
import { afterAll, type TestContext } from "vitest";
import { pythonEnv } from "../../../scripts/python-env.mjs";
import { startProxy } from "../../support/proxy.ts";
import { type DriverCommand, startDriver } from "./driver.ts";
import type { Scenario } from "./scenario.ts";

const path = (name: string) => fileURLToPath(new URL(`drivers/${name}`, import.meta.url));

async function python(script: string, style: string): Promise<DriverCommand> {
  const { python: command, env } = await pythonEnv();
  return { command, args: [path(script), style], env };
}

const commands = {
  typescript: () => ({ command: process.execPath, args: [path("typescript.mjs")] }),
  "python-async": () => python("python.py", "async"),
  "python-blocking": () => python("python.py", "blocking"),
  broken: () => python("broken.py", "async"),
  yours: () => ({ command: "/bin/sh", args: ["-c", process.env.REACH_TEST_DRIVER] }),
};
export type Sdk = keyof typeof commands;

const adminToken = randomBytes(32).toString("hex");
const limits = { backoffMs: 10, reconnectGraceMs: 12_000 };
export const strictLimits = {
  backoffMs: 10,
  heartbeatMs: 500,
  leaseMs: 6000,
  leaseMarginMs: 1000,
  noAgentMs: 3000,
  parkAfterMs: 300,
  maxPayloadBytes: 1024 * 1024,
};

const started = new Map();
/** Each mesh and driver starts when a scenario first needs it, and serves all that follow. */
function shared(name: string, start: () => Promise<unknown>) {
  if (!started.has(name)) started.set(name, start());
  return started.get(name);
}
afterAll(async () => {
  const parts = (await Promise.allSettled(started.values())).map(({ value }) => value);
  await Promise.all(parts.map((part) => part?.stop?.()));
  await Promise.all(parts.map((part) => part?.close?.()));
});

const driverOf = (sdk: Sdk) => shared(sdk, async () => startDriver(await commands[sdk]()));
export const openMesh = () => shared("open", () => startMesh({ limits }));
const strictMesh = () =>
  shared("strict", () => startMesh({ limits: strictLimits, env: { REACH_ADMIN_TOKEN: adminToken } }));

export async function play(scenario: Scenario, pairing: { caller: Sdk; agent: Sdk }, context: TestContext) {
  const [mesh, caller, agent] = await Promise.all([
    scenario.strict ? strictMesh() : openMesh(),
    driverOf(pairing.caller),
    driverOf(pairing.agent),
  ]);
  const drivers = { caller, agent };
  if (drivers[scenario.givesUp]?.lacks.includes("giveUp")) context.skip();

  const common = { namespace: `名 ${randomUUID()}`, ...(scenario.strict && { token: adminToken }) };
  const [connections, proxies] = [[], []];
  async function connect(role: keyof typeof drivers, { url = mesh.url, ...options } = {}) {
    const connection = await drivers[role].connect(url, { ...common, ...options });
    connections.push(connection);
    return connection;
  }
  try {
    const [judge, calling, host] = await Promise.all([
      mesh.connect({ ...common, identity: "judge" }),
      connect("caller", { identity: "the caller ✓" }),
      connect("agent"),
    ]);
    connections.push(judge);
    await scenario.play({
      expect: context.expect,
      url: mesh.url,
      /** The TypeScript SDK in this process, to see what the mesh holds. */
      judge,
      caller: calling,
      /** The agent's connection. */
      host,
      connect,
      serve: (capabilities, { on = host, name = "worker", ...options } = {}) =>
        on.serve(name, { capabilities, ...options }),
      async proxy() {
        proxies.push(await startProxy(mesh.url));
        return proxies.at(-1);
      },
    });
  } finally {
    await Promise.all(connections.map((connection) => connection.close({ timeoutMs: 0 })));
    await Promise.all(proxies.map((proxy) => proxy.close()));
  }
}
