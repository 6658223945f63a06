// How long `reach dev` and `reach call` take, each beside a bare script that does the least that it must.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { connect } from "agent-reach";
import { startChild, untilReady } from "../../scripts/child.mjs";
import { cliPath, startCluster } from "../../scripts/reach-processes.mjs";
import { medians } from "../statistics.mjs";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Node would read those certificates at each start, which adds the same to both sides and so flatters the ratio. */
const plainEnv = { NODE_EXTRA_CA_CERTS: undefined };
/** A `HealthCheckResponse` that says SERVING. */
const servingHex = "0801";

/** One start is short and its time scatters, so a round has several. */
const runsInRound = 5;

export const startRows = { devMs: "second start of dev, to ready, ms", callMs: "call, from start to exit, ms" };

/** Gives the medians of `startRows`, for `reach` and for `bare`. */
export async function measureStart({ rounds }) {
  const dev = await measureDev(rounds * runsInRound);
  const call = await measureCall(rounds * runsInRound);
  return { bare: { devMs: dev.bare, callMs: call.bare }, reach: { devMs: dev.reach, callMs: call.reach } };
}

/** The first run of each is not counted: it makes the data folder, and fills the system's cache of files. */
async function alternate(count, sides) {
  const samples = [];
  for (let run = 0; run <= count; run++) {
    const sample = {};
    for (const side of run % 2 ? ["bare", "reach"] : ["reach", "bare"]) sample[side] = await sides[side]();
    samples.push(sample);
  }
  return medians(samples.slice(1));
}

async function measureDev(count) {
  const data = await mkdtemp(join(tmpdir(), "reach-bench-start-"));
  try {
    return await alternate(count, {
      reach: () => msToReady([cliPath, "dev", "--port", "0", "--data", data], (child) => child.stop()),
      bare: () => msToReady([beside("bare-pglite.mjs"), join(data, "sql/data")], (child) => child.exited),
    });
  } finally {
    await rm(data, { recursive: true });
  }
}

async function msToReady(args, end) {
  const began = performance.now();
  const child = startChild(process.execPath, args, { env: plainEnv });
  // Its first output is the line, which `untilReady` would see only at its next look.
  const printed = once(child.process.stdout, "data").then(() => performance.now());
  await untilReady(child, /^ready\b/);
  await end(child);
  return (await printed) - began;
}

async function measureCall(count) {
  const adminToken = randomBytes(32).toString("hex");
  const cluster = await startCluster({ env: { REACH_ADMIN_TOKEN: adminToken }, routerPorts: [0] });
  let admin;
  try {
    const { url } = cluster.routers[0];
    admin = await connect({ url, token: adminToken });
    await admin.serve({ name: "bench", capabilities: { "bench.negate": async (n) => -n } });
    const { token } = await admin.tokens.create("bench-caller", { call: ["bench.*"] });
    const env = { ...process.env, ...plainEnv, REACH_URL: url, REACH_TOKEN: token };
    return await alternate(count, {
      reach: () => msToExit([cliPath, "call", "bench.negate", "7"], env, "-7"),
      bare: () => msToExit([beside("bare-call.cjs")], env, servingHex),
    });
  } finally {
    await admin?.close();
    await cluster.stop();
  }
}

async function msToExit(args, env, expected) {
  const began = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });
  const elapsedMs = performance.now() - began;
  assert.equal(stdout.trim(), expected);
  return elapsedMs;
}
