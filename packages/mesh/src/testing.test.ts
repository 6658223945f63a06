import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const program = `
  const { startMesh } = await import(${JSON.stringify(new URL("./testing.ts", import.meta.url))});
  const mesh = await startMesh({ limits: { maxAttempts: 2, backoffMs: 1 } });
  const [worker, caller] = [await mesh.connect(), await mesh.connect()];
  const flaky = async (_, task) => { throw new Error("attempt " + task.attempt); };
  await worker.serve({ name: "flaky", capabilities: { flaky } });
  console.log(await caller.call("flaky", null).catch((error) => error.message));
  await mesh.close();
  await mesh.close();
  console.log(await caller.context.write({}).catch((error) => error.reason));
  console.log(await mesh.connect().catch((error) => error.message));`;

test("a throwaway mesh takes its limits, says nothing, and once closed lets the process end", async () => {
  const env = { ...process.env, REACH_LOG_LEVEL: "", REACH_LEASE_MS: "meant for another mesh" };
  const args = ["--import", "tsx", "--input-type=module", "-e", program];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env, timeout: 100_000 });
  expect(stdout.trim().split("\n")).toEqual([
    expect.stringContaining("attempt 2"),
    "CANCELED",
    "this mesh is closed; start another",
  ]);
  expect(stderr).toBe("");
});
