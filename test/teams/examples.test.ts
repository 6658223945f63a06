import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { runProcess, tempFolder } from "../support/processes.ts";

let cluster: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  cluster = await startTestMesh();
});
afterAll(() => cluster.close());

async function runExample(name, ...args) {
  const env = { REACH_URL: cluster.urls[0], REACH_NAMESPACE: randomUUID() };
  const script = fileURLToPath(new URL(`../../examples/${name}/run.mjs`, import.meta.url));
  const result = await runProcess(process.execPath, [script, ...args], { env });
  const mesh = await connect({ url: env.REACH_URL, namespace: env.REACH_NAMESPACE });
  onTestFinished(() => mesh.close());
  return { ...result, mesh };
}

test("the refund enquiry pays a small refund at once, and a large one once finance approves", async () => {
  const { code, stdout, stderr } = await runExample("refund-enquiry");
  expect(code, stderr).toBe(0);
  const [, small, large] = stdout.split("# Order ");
  expect(small).toContain("A-1001: refunded 3900 cents as R-1");
  expect(small).not.toContain("reach answer");
  expect(large).toMatch(/reach questions.*64900.*Approved \S+ as "finance".*A-1002: refunded 64900 cents as R-2/s);
});

test("a risky refund that finance refuses is not paid, and its order is put back", async () => {
  const { code, stdout, stderr, mesh } = await runExample("refund-enquiry", "A-1003", "A-1004", "--reject");
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/A-1003: not refunded: .*finance/);
  expect(stdout).toContain("A-1004: no refund is due");
  const { tasks: refunds } = await mesh.tasks({ capability: "payment.refund" });
  expect(refunds).toMatchObject([{ state: "failed", attempts: [], error: { reason: "REJECTED" } }]);
  const { tasks: marks } = await mesh.tasks({ capability: "order.mark" });
  const orders = await Promise.all(marks.reverse().map(({ id }) => mesh.task(id).result()));
  expect(orders.map(({ status }) => status)).toEqual(["returned", "delivered"]);
});

test("the code review settles a tie by its arbiter, and revises until the vote approves", async () => {
  const { code, stdout, stderr } = await runExample("code-review");
  expect(code, stderr).toBe(0);
  expect(stdout.match(/^Round \d: \w+, by \w+/gm)).toEqual([
    "Round 1: revise, by arbiter",
    "Round 2: revise, by vote",
    "Round 3: approve, by vote",
  ]);
  const revised = stdout.slice(stdout.indexOf("function median"));
  expect(revised).toMatch(/let sorted.*\n {2}let middle.*\n.* === 1/);
});

test("a hard rule rejects code with no vote, and the final check fails the run", async () => {
  const file = join(tempFolder(), "secret.js");
  writeFileSync(file, 'const header = "BEGIN PRIVATE KEY";\n');
  const { code, stdout, stderr, mesh } = await runExample("code-review", file);
  expect(code).toBe(1);
  expect(stdout).toContain("Round 1: reject, by rule (it holds a private key)");
  expect(stderr).toContain("the code was rejected");
  expect((await mesh.tasks({ capability: "code.review" })).tasks).toEqual([]);
});
