import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startDemo } from "../../packages/cli/src/demo/demo.ts";
import { startTestMesh } from "../support/mesh.ts";
import { outputOf, runProcess, spawnProcess, tempFolder } from "../support/processes.ts";

const example = (path) => fileURLToPath(new URL(`../../examples/${path}`, import.meta.url));
const runDemo = (args, env) => runProcess(process.execPath, [example("research-team/run.mjs"), ...args], { env });

let cluster: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  cluster = await startTestMesh();
});
afterAll(() => cluster.close());

async function setUp() {
  const env = { REACH_URL: cluster.urls[0], REACH_NAMESPACE: randomUUID() };
  const mesh = await connect({ url: env.REACH_URL, namespace: env.REACH_NAMESPACE });
  onTestFinished(() => mesh.close());
  return { env, mesh };
}

function folderOf(files) {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

test("with no arguments the team reports on the samples", async () => {
  const { code, stdout, stderr } = await runDemo([], { REACH_URL: "" });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^# Report on 5 documents/);
  expect(stdout).toContain("- panels: 7 mentions in 4 documents");
  expect(stdout).toMatch(/### 04-funding\.txt .*\n\nKeywords: grant,/);
  expect(stdout).toContain("- The lowest quote for the whole installation is 48,500 euros. (04-funding.txt)");
  expect(stdout.match(/^[├└]─ \S+ \(research\.clean\) +succeeded +cleaner /gm)).toHaveLength(5);
});

test("the report is computed from the user's files, and says which it left out and why", async () => {
  const { env, mesh } = await setUp();
  const folder = folderOf({
    "bees.txt": "\uFEFFBees make honey.\r\nBees visit\r\nflowers.\r\n",
    "deep/er/shop.md": "# Shop\n\nWe sell **honey** and more honey.",
    "茶.txt": "绿茶不经发酵，绿茶\n需要低温冲泡。",
    "wide.txt": Buffer.from("\uFEFFwide text", "utf16le"),
    "photo.png": Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0]),
    "huge.log": "word ".repeat(2_000_001),
    "blank.txt": "\n",
    ".git/config": "hidden words",
  });
  const { code, stdout, stderr } = await runDemo([folder], env);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^# Report on 3 documents/);
  expect(stdout).toContain("## Themes\n\n- honey: 3 mentions in 2 documents\n- bees: 2 mentions in 1 document\n");
  expect(stdout).toContain("### bees.txt (6 words)\n\nKeywords: bees, make, visit, flowers\n\n> Bees visit flowers.");
  expect(stdout).toContain("### deep/er/shop.md (7 words)");
  expect(stdout).toMatch(/Keywords: 绿茶, .*\n\n> 绿茶不经发酵，绿茶需要低温冲泡。/);
  expect(stdout).toMatch(
    /## Left out\n\n- blank.txt: .*no words\n- huge.log: 10000005 bytes.*\n- photo.png: not UTF-8.*\n- wide.txt: .*UTF-16.*\n\n/,
  );

  expect(stdout).toMatch(/^research\.report +succeeded +writer .*\n├─ research\.collect /m);
  expect(stdout).toMatch(/^● #9 +partial_result +analyst .*← also #4, #6\n● #10 +final_result +writer /m);
  const team = await mesh.agents();
  expect(team.map(({ name }) => name)).toEqual(["analyst", "cleaner", "cleaner", "collector", "writer"]);
  expect(new Set(team.map(({ pid }) => pid)).size).toBe(5);
  for (const { pid } of team) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("a wrong figure in the report is traced to the agent that introduced it with one command", async () => {
  const { env, mesh } = await setUp();
  const { code, stdout, stderr } = await runDemo(["--wrong-figure"], env);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("- The lowest quote for the whole installation is 84,500 euros. (04-funding.txt)");
  const [, reportId, trail] = /^\$ reach context chain (\S+) --find 84,500\n(.*)/ms.exec(stdout);
  const chain = await mesh.context.chain(reportId);
  const { id, taskId, traceId } = chain.find(({ summary }) => summary === "04-funding.txt, cleaned");
  expect(trail).toMatch(new RegExp(`this entry:\n\nagent +cleaner\nentry +${id}\n[^]*${taskId}\ntrace +${traceId}\n`));
  expect([...trail.matchAll(/^[○●] #\d +\S+ +(\S+)/gm)].map(([, agent]) => agent)).toEqual([
    "cleaner",
    "analyst",
    "writer",
  ]);
  expect(chain.map(({ project }) => project)).toEqual(Array(14).fill("research"));

  // Both totals hold each entry as it was written, and by reference the writer's prompt besides.
  const [byReference, pasted] = /(\d+) by reference.*\n +(\d+) with the whole history/
    .exec(stdout)
    .slice(1)
    .map(Number);
  const written = countTokens(chain.map(({ content }) => JSON.stringify(content)).join(""));
  const prompt = await mesh.context.assemble(chain.at(-1).parents[0], { maxTokens: 1500 });
  expect(prompt.summarized).not.toEqual([]);
  expect(byReference).toBeGreaterThan(written + prompt.tokens);
  expect(pasted).toBeGreaterThan(byReference);
});

test("a folder that is missing or has no text gets one clear message", async () => {
  const { env } = await setUp();
  const folder = folderOf({});
  const [missing, empty] = await Promise.all([runDemo([join(folder, "absent")], env), runDemo([folder], env)]);
  expect(missing).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^demo: there is no folder .*absent.*\n$/),
  });
  expect(empty).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/\ndemo: .* has no text files.*\n$/),
  });
});

test("the demo of reach dev starts beside a pause that was left, and keeps a workflow of its own name", async () => {
  const { env, mesh } = await setUp();
  const text = "{ kind: Workflow, name: demo.review, steps: { mine: { call: demo.split, input: { text: a } } } }";
  await mesh.config.apply([{ name: "mine.yaml", text }]);
  await mesh.pause({ agent: "demo-counter" });
  const demo = await startDemo({ url: env.REACH_URL, namespace: env.REACH_NAMESPACE }, cluster.gatewayUrl, true);
  onTestFinished(() => demo.stop());
  expect(demo.tour).toMatch(/did not get through: .*demo-counter.*reach resume/);
  await expect.poll(async () => (await mesh.tasks({ capability: "demo.print" })).tasks).not.toEqual([]);
  expect((await mesh.config.get()).version).toBe(1);
});

test("bare stubs serve and call, beside the SDK, and outlive their router", async () => {
  const { env, mesh } = await setUp();
  const agent = spawnProcess(process.execPath, [example("bare-agent/agent.mjs")], { env });
  await agent.waitFor(/^ready/);
  expect(await outputOf(process.execPath, [example("bare-agent/caller.mjs"), "上海 abc"], { env })).toBe(
    '"cba 海上"\n',
  );
  await expect(mesh.call("text.reverse", 1)).rejects.toMatchObject({ reason: "INVALID_INPUT" });

  await cluster.stopRouter(0);
  await cluster.startRouter(0);
  expect(await mesh.call("text.reverse", "again")).toBe("niaga");
});
